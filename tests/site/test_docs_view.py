"""MkDocs never walks the store, and nobody else can tell."""

import json

from tests.support.driving import built_text, import_times, mkdocs_build

HOOK = """
import json, os
walked = []
walk = os.walk
os.walk = lambda *a, **k: (walked.append(step[0]) or step for step in walk(*a, **k))
seen = {}

def on_pre_build(config):
    seen["before"] = config.docs_dir

def on_files(files, config):
    seen["after"] = config.docs_dir
    seen["page"] = files.get_file_from_path("notes/mine.md").abs_src_path

def on_post_build(config):
    with open("seen.json", "w") as file:
        json.dump({**seen, "walked": walked}, file)
"""


def test_a_hook_sees_the_real_docs_and_the_store_is_not_walked(project, tmp_path):
    import_times(tmp_path, 400_000, 200_000)
    docs = project.resolve() / "docs"
    (docs / "notes").mkdir()
    (docs / "notes/mine.md").write_text("# Mine\n\nOur own page.\n")
    (project / "hook.py").write_text(HOOK)
    with (project / "mkdocs.yml").open("a") as config:
        config.write("hooks: [hook.py]\n")
    mkdocs_build(project)
    seen = json.loads((project / "seen.json").read_text())
    assert seen["before"] == seen["after"] == str(docs)
    assert seen["page"] == str(docs / "notes/mine.md")
    assert any(folder.endswith("notes") for folder in seen["walked"])
    assert not any("benchmark_runs" in folder for folder in seen["walked"])
    assert "Our own page." in built_text(project, "notes/mine/index.html")
