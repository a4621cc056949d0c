"""The manual's code, run as a reader would: each page's blocks in order, from a folder that has `examples/`."""

import contextlib
import inspect
import io
import pkgutil
import re
import shlex
from pathlib import Path

import pytest

import isingc as ic
from isingc.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def run_command(line):
    """Only isingc's own commands: installs, training runs and benchmarks take minutes."""
    words = shlex.split(line, comments=True)
    if words[:1] != ["isingc"]:
        return
    arguments, target = (words[1:-2], words[-1]) if words[-2] == ">" else (words[1:], None)
    with contextlib.redirect_stdout(io.StringIO()) as output:
        assert main(arguments) == 0, line
    if target:
        Path(target).write_text(output.getvalue(), encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_code_runs_and_the_links_lead_somewhere(page, tmp_path, monkeypatch):
    text, names = page.read_text(encoding="utf-8"), {}
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", text, flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]

    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```', text, re.DOTALL | re.MULTILINE)
    for language, file, code in blocks:
        if file:
            Path(file).write_text(code, encoding="utf-8")
        if "import torch" in code:
            pytest.importorskip("torch")
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif language == "qnn":
            assert ic.parse(code).compile().solve(reads=20).best.feasible
        elif language == "sh":
            for line in code.replace("\\\n", "").splitlines():
                run_command(line)


def test_every_public_name_has_a_docstring():
    listed = re.findall(r"^::: (isingc\.(?!api)\S+)", (ROOT / "docs/api.md").read_text(encoding="utf-8"), re.MULTILINE)
    public = {name: getattr(ic, name) for name in ic.__all__} | {name: pkgutil.resolve_name(name) for name in listed}
    # A dataclass with no docstring is given its signature as one.
    missing = [
        name for name, each in public.items() if not each.__doc__ or each.__doc__.startswith(f"{each.__name__}(")
    ]
    for name, owner in public.items():
        for member, each in inspect.getmembers(owner) if inspect.isclass(owner) else ():
            if not member.startswith("_") and (inspect.isroutine(each) or isinstance(each, property)):
                missing += [] if inspect.getdoc(each) else [f"{name}.{member}"]
    assert listed
    assert not missing
