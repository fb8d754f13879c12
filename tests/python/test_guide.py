import re

from libraries import ROOT


def test_the_guides_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples, names = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL), {}
    for example in examples:
        exec(example, names)
        assert names["result"].success
    assert len(examples) > 5
