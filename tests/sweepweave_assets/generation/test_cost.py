from types import SimpleNamespace

import pytest
from tokenizers import Tokenizer

from branchwork_resources.models.pretrained import locate
from sweepweave_assets.batch import Batch
from sweepweave_assets.batch.tables import CONFIGS, GENERATIONS
from sweepweave_assets.generation.cost import USUAL_JUDGING, likely_cost, mean_size
from sweepweave_assets.generation.modes import world_text
from sweepweave_assets.generation.rows import file_tokens
from sweepweave_assets.scoring.table import SCORES
from sweepweave_assets.story import Draft
from tests.conftest import SMALL_MODEL
from tests.tools.clients import models, tables
from tests.tools.form_server import fill_draft


def test_the_estimate_goes_by_this_models_worlds_once_there_are_some(monkeypatch):
    batch = Batch(encounters=[8, 12], model="paid")
    first = likely_cost(tables, models, batch, 100)
    assert first.cost is None and first.prompt_tokens > 0 and "the usual rate" in first.sentence

    world = {
        "config_id": "a",
        "world_id": "w",
        "mode": "draft",
        "status": "ok",
        "prompt_tokens": 5000,
        "decoded_tokens": 500,
    }
    tables[CONFIGS].replace("earlier", [{"config_id": "a", "encounters": 5}])
    tables[GENERATIONS].replace("earlier", [world | {"model": "paid"}, world | {"model": "other", "decoded_tokens": 9}])
    tables[SCORES].replace("earlier", [{"world_id": "w", "judge_prompt_tokens": 2000, "judge_decoded_tokens": 100}])
    for name, value in {"PRICE_PROMPT_TOKENS": 2, "PRICE_DECODED_TOKENS": 10, "CAP_COST": 1}.items():
        monkeypatch.setenv(f"BRANCHWORK_{name}", str(value))
    second = likely_cost(tables, models, batch, 100)
    assert (second.prompt_tokens, second.decoded_tokens, second.cost) == (1_400_000, 120_000, pytest.approx(4))
    assert second.sentence.endswith(
        "costing about 4.00. The judge uses 420,000 of the total. It will stop at BRANCHWORK_CAP_COST of 1."
    )


def test_the_estimate_counts_rewriting_and_gives_the_time_on_the_same_back_end(monkeypatch):
    plain = {"config_id": "a", "world_id": "w", "mode": "draft", "status": "ok", "model": "mine", "seconds": 100}
    plain |= {"backend": "transformers", "prompt_tokens": 500, "decoded_tokens": 50}
    tables[CONFIGS].replace("earlier", [{"config_id": "a", "encounters": 5}])
    tables[GENERATIONS].replace("earlier", [plain])
    scored = {"judge_prompt_tokens": 1000, "judge_decoded_tokens": 0, "seconds": 50}
    tables[SCORES].replace("earlier", [scored | {"world_id": name} for name in "wx"])

    def estimate(rewrites):
        cost = likely_cost(tables, models, Batch(model="mine", encounters=10, rewrites=rewrites), 2)
        return cost.judge_tokens, cost.seconds

    assert (estimate(0), estimate(2)) == ((4000, 600), (8000, 1200))
    rewritten = {"world_id": "x", "rewriting_prompt_tokens": 2000, "rewriting_decoded_tokens": 0}
    tables[GENERATIONS].replace("earlier", [plain, plain | rewritten])
    assert (estimate(0), estimate(2)) == ((4000, 600), (12_000, 600))
    assert "about 10 minutes" in likely_cost(tables, models, Batch(model="mine", encounters=10), 2).sentence
    monkeypatch.setenv("BRANCHWORK_MODEL_URL", "http://127.0.0.1:8000/v1")
    assert estimate(0) == (4000, None)


def test_a_batch_is_as_large_as_its_rows_or_its_borrowed_configs_say():
    rows = [{"premise": "A fox.", "encounters": "6"}, {"premise": "An owl.", "encounters": "8", "density": "full"}]
    tables[CONFIGS].replace("earlier", [{"config_id": "a", "encounters": 5}])
    assert (mean_size(tables, Batch(premises=rows)), mean_size(tables, Batch(configs_from="earlier"))) == (15, 5)


@pytest.mark.parametrize("density", ["light", "full"])
def test_a_files_tokens_are_counted_closely_from_a_part_of_it(density):
    tokenizer, read = Tokenizer.from_file(str(locate(SMALL_MODEL).folder / "tokenizer.json")), []
    model = SimpleNamespace(exact_tokens=lambda text: read.append(len(text)) or len(tokenizer.encode(text)))
    [config] = Batch(encounters=10, density=density).draw(1, 0, "b")
    text = world_text(fill_draft(Draft(config)).story)
    assert file_tokens(text, model) == pytest.approx(len(tokenizer.encode(text)), rel=0.02)
    assert sum(read) < 0.8 * len(text) and file_tokens("not JSON", model) is None


def test_a_full_world_is_taken_to_cost_three_light_ones():
    light, full = (Batch(model="paid", encounters=10, density=density) for density in ("light", "full"))
    assert (
        likely_cost(tables, models, full, 1).decoded_tokens == 3 * likely_cost(tables, models, light, 1).decoded_tokens
    )
    tables[CONFIGS].replace("earlier", [{"config_id": "a", "encounters": 10, "brief": '{"density": "full"}'}])
    world = {"config_id": "a", "world_id": "w", "mode": "draft", "status": "ok", "model": "paid", "prompt_tokens": 1}
    tables[GENERATIONS].replace("earlier", [world | {"decoded_tokens": 9000}])
    judging = 10 * USUAL_JUDGING[1]
    decoded = [likely_cost(tables, models, batch, 1).decoded_tokens for batch in (light, full)]
    assert decoded == [3000 + judging, 9000 + 3 * judging]
