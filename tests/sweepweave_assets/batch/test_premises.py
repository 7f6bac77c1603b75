"""`premises: FILE`: reading a sheet, the configs of its rows, and what a change to it costs."""

import json
import unicodedata
import zipfile

import pytest

from branchwork_resources.batches.files import parse_spec, read_spec
from branchwork_resources.errors import BranchworkError
from sweepweave_assets.batch import Batch, WorldBatches
from sweepweave_assets.batch.tables import CONFIGS, GENERATIONS
from sweepweave_assets.campaigns.campaign import Campaign
from sweepweave_assets.configs import Config
from sweepweave_assets.generation.stages import write_configs
from sweepweave_assets.story.step import instruction
from tests.tools.clients import tables

FOX, OWL = "A fox, lost at the café, asks the way.", "An owl is afraid of the dark."
TABLE = [["premise", "genre", "reading_age", "mood"], [FOX, "fable", 7, "cosy"], [OWL, "", "", "tense"]]
ROWS = ({"premise": FOX, "genre": "fable", "reading_age": "7", "mood": "cosy"}, {"premise": OWL, "mood": "tense"})


def read(folder, content, keys="", name="ideas.csv"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    (folder / "b.yaml").write_text(f"premises: {name}\n{keys}")
    return read_spec(Batch, folder / "b.yaml")


def workbook(path, *sheets):
    """The least that makes an Excel file, with a worksheet for each table."""
    space = "http://schemas.openxmlformats.org"
    numbers = range(1, len(sheets) + 1)

    def cell(value):
        return f"<c><v>{value}</v></c>" if isinstance(value, int) else f'<c t="inlineStr"><is><t>{value}</t></is></c>'

    def links(*targets):
        kind = f"{space}/officeDocument/2006/relationships"
        each = (f'<Relationship Id="r{n}" Type="{kind}/{k}" Target="{t}"/>' for n, (k, t) in enumerate(targets, 1))
        return f"<Relationships>{''.join(each)}</Relationships>"

    with zipfile.ZipFile(path, "w") as book:
        named = "".join(f'<sheet name="Tab {n}" sheetId="{n}" r:id="r{n}"/>' for n in numbers)
        root = f'<workbook xmlns:r="{space}/officeDocument/2006/relationships"><sheets>{named}</sheets></workbook>'
        book.writestr("_rels/.rels", links(("officeDocument", "xl/workbook.xml")))
        book.writestr("xl/workbook.xml", root)
        book.writestr(
            "xl/_rels/workbook.xml.rels", links(*(("worksheet", f"worksheets/sheet{n}.xml") for n in numbers))
        )
        for number, table in zip(numbers, sheets, strict=True):
            rows = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in table)
            book.writestr(f"xl/worksheets/sheet{number}.xml", f"<worksheet><sheetData>{rows}</sheetData></worksheet>")
    return path.read_bytes()


@pytest.mark.parametrize(
    "content",
    [
        f'premise,genre,reading_age,mood\n"{FOX}",fable,7,cosy\n{OWL},,,tense\n',
        f'premise,genre,reading_age,cast,mood\n"{FOX}",fable,7,-,cosy\n{OWL},N/A,NaN,None,tense\n',
        f"Cast; crew\r\n\r\nPremise;Genre;Reading Age;Mood\r\n{FOX};fable;7;cosy\r\n;;;\r\n{OWL};;;tense".encode(
            "cp1252"
        ),
        f"\tmood\tPREMISE \tgenre\treading-age\n0\tcosy\t{FOX}\tfable\t7\n1\ttense\t{OWL}\t\t\n".encode("utf-16"),
        json.dumps({"premise": FOX, "style": {"genre": "fable", "reading_age": 7}, "mood": "cosy"})
        + f"\n\n{json.dumps(ROWS[1] | {'genre': None})}\n",
        unicodedata.normalize("NFD", f"```\npremise|genre|reading_age|mood\n{FOX}|fable|7.0|cosy\n{OWL}|||tense\n```"),
    ],
    ids=["plain", "N/A", "european", "unicode text", "json lines", "pasted"],
)
def test_a_sheet_gives_the_same_rows_however_it_was_saved(tmp_path, content):
    batch = read(tmp_path, content)
    assert (batch.premises, batch.size) == (ROWS, 2)


def test_a_workbook_is_read_from_the_one_worksheet_that_has_premises(tmp_path):
    book = tmp_path / "made.xlsx"
    assert read(tmp_path, workbook(book, [["Read me"]], [["Ideas"], *TABLE]), name="a.xlsx").premises == ROWS
    for content, words in [(workbook(book, TABLE, TABLE), "Tab 1 and Tab 2"), ("premise\nA fox.", "not a workbook")]:
        with pytest.raises(BranchworkError, match=words):
            read(tmp_path, content, name="a.xlsx")


def test_a_sheet_of_one_column_keeps_its_commas(tmp_path):
    assert [row["premise"] for row in read(tmp_path, f'premise\n{FOX}\n"{FOX}"\n').premises] == [FOX, FOX]


@pytest.mark.parametrize(
    ("content", "keys", "words"),
    [
        (f"{FOX}\n{OWL}", "", "header with a `premise` column"),
        ("premise,genre\n", "", "no rows"),
        ("id,premis,genre\n1,A fox.,fable", "", "never see its column `premis`"),
        (f"premise,genre\n{OWL},a\n{FOX},b", "", "line 3 has more cells"),
        ("premise,Premise\nA,B", "", "two columns mean premise"),
        ("premise,language\nA,French\nB,Frnch", "", "ideas.csv, line 3: language"),
        ("premise,audience\nA,toddlers", "", "line 2: audience"),
        ("premise,forbid\nA,guns", "", "move it to the batch file"),
        ("premise,mood\nA,cosy", "prompts: {system: '{default} Be {mod}.'}", "{mood}"),
        ("premise\nA", "configs_from: other", "not both"),
        ("premise\n" + "A\n" * 10_001, "", "10,000 rows"),
    ],
)
def test_a_sheet_that_cannot_be_used_is_refused_with_the_cause(tmp_path, content, keys, words):
    with pytest.raises(BranchworkError) as refusal:
        read(tmp_path, content, keys)
    assert words in str(refusal.value)


def test_a_row_takes_the_place_of_the_batch_files_keys_and_a_larger_size_goes_round_the_rows(tmp_path):
    sheet = f"premise;genre;language;audience;theme;mood\n{FOX};fable;French;Children;home, fear;cosy\n{OWL};;;;;"
    keys = "size: 5\nencounters: 6\nstyle: {genre: comedy, tense: past}\nprompts: {system: '{default} Be {mood}.'}"
    configs = list(read(tmp_path, sheet, keys).configs(tables, "b"))
    fox, owl = configs[:2]
    assert [config.premise for config in configs] == [FOX, OWL, FOX, OWL, FOX]
    assert len({config.config_id for config in configs}) == len({config.seed for config in configs}) == 5
    assert (fox.genre, fox.language, fox.audience, fox.themes) == ("fable", "fr", "children", ("fear", "home"))
    assert (owl.genre, owl.language, owl.audience, owl.themes) == ("comedy", None, None, ())
    assert (fox.tense, fox.encounters, fox.columns, owl.columns) == ("past", 6, (("mood", "cosy"),), ())
    assert Config.from_row(fox.to_row()) == fox and fox.prompts == (("system", "{default} Be {mood}."),)


@pytest.mark.parametrize(
    ("template", "filled", "without"),
    [
        ("{default} Be {mood}. No gore!", "Write. Be cosy. No gore!", "Write. No gore!"),
        ("Mood: {mood}\n{default}", "Mood: cosy\nWrite.", "Write."),
        ("Be {mood}.", "Be cosy.", "Write."),
    ],
)
def test_a_sentence_of_a_template_is_left_out_where_its_cell_is_empty(tmp_path, template, filled, without):
    batch = read(tmp_path, f"premise;mood\n{FOX};cosy\n{OWL};", f"prompts: {{system: {json.dumps(template)}}}")
    made = [instruction(config, "system", "Write.").strip() for config in batch.configs(tables, "b")]
    assert made == [filled, without]


@pytest.mark.parametrize(
    ("cells", "descriptions"),
    [
        ({"cast": "Mia, Old Tom"}, ["", ""]),
        ({"characters": "Mia and Old Tom"}, ["", ""]),
        ({"cast": "Mia: a small, brave fox, Old Tom: a badger"}, ["a small, brave fox", "a badger"]),
        ({"cast": "Mia (small, and brave), Old Tom (a badger)"}, ["small, and brave", "a badger"]),
        ({"cast": "Mia, a fox; Old Tom - a badger"}, ["a fox", "a badger"]),
        ({"cast": [{"name": "Mia", "description": "a fox"}, "Old Tom"]}, ["a fox", ""]),
    ],
)
def test_a_cast_is_read_as_people_type_it_in_a_cell(cells, descriptions):
    [config] = Batch(premises=[cells]).configs(tables, "b")
    assert [(member.name, member.description) for member in config.cast] == [
        *zip(["Mia", "Old Tom"], descriptions, strict=True)
    ]


@pytest.mark.parametrize("cell", ["Lost\nFound", "- Lost\n- Found", "Lost; Found", "Lost | Found", "1. Lost 2. Found"])
def test_an_outline_is_read_as_people_type_it_in_a_cell(cell):
    assert next(Batch(premises=[{"outline": cell}]).configs(tables, "b")).outline == ("Lost", "Found")


def finish(premises, replace=False, **keys):
    """Store a definition and its configs, give every config a finished world, and return the configs' IDs."""
    version = WorldBatches(tables).save("b", Batch(premises=list(premises), **keys), replace=replace)
    write_configs(tables, "b", WorldBatches(tables).load("b"), "run", version.edition)
    ids = {row["config_id"] for row in tables[CONFIGS].rows("b")}
    done = {"status": "ok", "mode": "draft", "edition": version.edition}
    tables[GENERATIONS].replace("b", [done | {"config_id": name, "world_id": name} for name in ids])
    return ids


def test_adding_and_reordering_rows_keeps_every_finished_world(caplog):
    first = finish("ABC", size=4)
    assert finish("CBA", size=4) == finish("DCBA", size=4) == first and "1 new row of b got no world" in caplog.text
    assert first < (second := finish("DCBA", size=8)) < finish("EDCBAA", size=12) and len(second) == 8


def test_changing_a_row_costs_its_own_worlds_and_changing_the_style_costs_all():
    first = finish("ABC", size=6)
    with pytest.raises(BranchworkError, match="would drop 2 finished worlds"):
        finish("ABX", size=6)
    assert len(first & finish("ABX", size=6, replace=True)) == 4
    assert finish("ABC", size=6, replace=True) == first
    with pytest.raises(BranchworkError, match="would replace 6 finished worlds"):
        finish("ABC", size=6, style="Rhyme.")


def test_the_stored_batch_needs_no_file(tmp_path):
    read(tmp_path, f"premise\n{FOX}\n{OWL}")
    WorldBatches(tables).register(str(tmp_path / "b.yaml"))
    (tmp_path / "ideas.csv").unlink()
    assert [config.premise for config in WorldBatches(tables).load("b").configs(tables, "b")] == [FOX, OWL]


def test_the_batches_of_a_campaign_go_on_round_the_sheet():
    keys = {"premises": [{"premise": "A", "mood": "cosy"}, *"BCDE"], "prompts": {"system": "Be {mood}."}}
    campaign = parse_spec(Campaign, {"target": 9, "batch_size": 2, "batch": keys}, source="c")
    batches = [Batch(**keys | campaign.batch_keys(number, 2)) for number in (1, 2, 3)]
    assert "".join(config.premise for batch in batches for config in batch.configs(tables, "b")) == "ABCDEA"


def test_a_file_name_given_as_the_premise_is_caught():
    with pytest.raises(BranchworkError, match=r"use `premises: Ideas\.CSV`"):
        parse_spec(Batch, {"premise": "Ideas.CSV"}, source="b.yaml")
    assert Batch(premise="A clerk finds a file called deaths.csv").premise


@pytest.mark.parametrize(
    ("line", "dropped"),
    [
        ("premise: Room #5 is haunted", "#5 is haunted"),
        ("premise: She lives at # 9", "# 9"),
        ('premise: "Room #5 is haunted" #quoted', None),
        ("premise: A haunted room  # a comment", None),
        ("size: 5 #small", None),
    ],
)
def test_text_that_yaml_takes_for_a_comment_is_named(tmp_path, caplog, line, dropped):
    (tmp_path / "b.yaml").write_text(line)
    read_spec(Batch, tmp_path / "b.yaml")
    assert f"line 1: YAML drops {dropped!r}" in caplog.text if dropped else not caplog.text


@pytest.mark.parametrize("keys", [{}, {"premises": ["A fox loses her way."]}])
def test_a_batch_with_or_without_a_sheet_is_read_back_from_all_its_keys(keys):
    batch = Batch.model_validate(keys)
    assert Batch.model_validate(batch.model_dump(mode="json")).premises == batch.premises
