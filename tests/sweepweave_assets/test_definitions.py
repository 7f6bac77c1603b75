import dagster as dg

from sweepweave_assets.definitions import defs


def test_the_graph_reads_like_the_pipeline():
    graph = defs.resolve_asset_graph()
    parents = {node.key.path[-1]: {key.path[-1] for key in node.parent_keys} for node in graph.asset_nodes}
    chain = ["batch_definition", "configs", "prompts", "generations", "scores", "corpus"]
    for branch in (["transitions", "phase_index"], ["sft_checkpoint", "grpo_checkpoint"], ["report"]):
        path = chain + branch
        assert all(path[index - 1] in parents[path[index]] for index in range(1, len(path)))
    made = [node for node in graph.asset_nodes if node.is_executable]
    assert all(node.partitions_def.name and node.description and node.code_version for node in made)
    assert {name for name in parents if "other_batches" in parents[name]} == {
        "corpus",
        "sft_checkpoint",
        "grpo_checkpoint",
    }


def test_building_a_corpus_never_trains():
    built = {key.path[-1] for key in defs.resolve_job_def("build_corpus").asset_layer.selected_asset_keys}
    assert {"generations", "phase_index", "report"} <= built
    behind = dg.AssetSelection.from_string("*report").resolve(defs.resolve_asset_graph())
    assert not any("checkpoint" in name for name in built | {key.path[-1] for key in behind})
