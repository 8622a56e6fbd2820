"""Tests of the manifest parsers."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from keybook.check.code.manifests import TASK, is_manifest, parse_manifest

# Path: (text, expected declarations as `runner name` or `kind name value`, separated by "; ").
SAMPLES = {
    "Makefile": (
        ".PHONY: a ghost\nX := b:c\nY ::= 1\nZ = d:e\ndefine M\nhidden:\nendef\n"
        "a \\\n b: c ## x=1\n\techo no: rule\ntest-%:\nout-$(call f,$(X)):: a\nlocal: V = 1\n",
        "make a; make b; make test-%; make out-%",
    ),
    "justfile": (
        "set shell := ['sh']\nv := '''\nhidden:\n'''\nalias t := test\n[private]\n"
        "@test url='a:=b' *args: build\n  echo x: y\n",
        "just t; just test",
    ),
    "Taskfile.dist.yml": (
        "tasks:\n  a:b:\n    aliases: [c]\n  d: ls\n",
        "task a:b; task c; task d",
    ),
    ".config/mise.toml": (
        '[tools]\npython = ["3.10"]\n"npm:pnpm" = {version = "9"}\n[tasks.ci]\nalias = "c"\n',
        "mise ci; mise c; toolchain python 3.10; toolchain pnpm 9",
    ),
    ".mise/tasks/db/reset.sh": ('#MISE alias="r"\nls\n', "mise db:reset; mise r"),
    "web/package.json": (
        '{"name": "@a/b", "version": "1", "bin": "x.js", "scripts": {"dev": "vite"},\n'
        '"devDependencies": {"vite": "^5"}, "engines": {"node": ">=20"},\n'
        '"packageManager": "pnpm@9.1.0+sha512.ab"}',
        "package @a/b 1; npm dev; bin b; dependency vite ^5; toolchain node >=20; "
        "toolchain pnpm 9.1.0",
    ),
    "pnpm-workspace.yaml": (
        "catalog: {a: 3.10}\ncatalogs: {old: {b: ^1}}",
        "dependency a 3.10; dependency b ^1",
    ),
    "deno.jsonc": ('{/* a */ "tasks": {"dev": "x //y", // b\n},}', "deno dev"),
    "pyproject.toml": (
        '[project]\nname = "p"\nrequires-python = ">=3.11"\nscripts = {p = "p:main"}\n'
        "dependencies = [\"a[x]>=1,<2; os_name == 'nt'\"]\noptional-dependencies = {e = ['b']}\n"
        "[dependency-groups]\ng = [{include-group = 'h'}]\n[tool]\npoe.tasks.t = 'x'\n"
        "pdm.scripts.u = 'x'\nhatch.envs.docs.scripts.v = 'x'\npoetry.dependencies.c = '^3'\n",
        "package p; toolchain python >=3.11; dependency a >=1,<2; dependency b; dependency c ^3; "
        "python-extra e; python-group g; bin p; poe t; pdm u; hatch docs:v",
    ),
    "requirements/dev.txt": (
        "-r base.txt\na==1 \\\n --hash=sha256:0\ngit+https://example.test/x\nb # c\n",
        "dependency a ==1; dependency b",
    ),
    "setup.cfg": (
        "[options]\npython_requires = >=3.9\ninstall_requires =\n  a>=1\n"
        "[options.entry_points]\nconsole_scripts =\n  p = p:main\n",
        "toolchain python >=3.9; dependency a >=1; bin p",
    ),
    "Pipfile": ('[packages]\na = {version = "==1"}', "dependency a ==1"),
    "tox.ini": (
        "[tox]\nenvlist = py{310, 311}, a\n[testenv:b]\n",
        "tox py310; tox py311; tox a; tox b",
    ),
    "noxfile.py": (
        "@nox.session\ndef a(s): ...\n@session(name='c')\ndef b(s): ...\ndef d(): ...",
        "nox a; nox c",
    ),
    "go.mod": (
        "module a/b\ngo 1.25\nrequire (\n\tc/d v1\n\te/f v2 // indirect\n)\ntool g/h\n"
        "exclude (\n\ti/j v3\n)\n",
        "package a/b; toolchain go 1.25; dependency c/d v1; dependency g/h",
    ),
    "Cargo.toml": (
        '[package]\nname = "p"\nversion.workspace = true\nedition = "2024"\n[[bin]]\nname = "b"\n'
        '[features]\nf = []\n[target.unix.dependencies]\nd = {version = "1", optional = true}\n',
        "package p; toolchain edition 2024; cargo-bin b; cargo-feature f; dependency d 1; "
        "cargo-feature d",
    ),
    ".cargo/config.toml": ('[alias]\nxtask = ["run"]', "cargo xtask"),
    "rust-toolchain": ("1.80\n", "toolchain rust 1.80"),
    "rust-toolchain.toml": ('[toolchain]\nchannel = "1.80"', "toolchain rust 1.80"),
    "Gemfile": (
        "ruby '3.3'\ngem 'a', '~> 1', '< 2', tag: '3'\n# gem 'b'",
        "toolchain ruby 3.3; dependency a ~> 1, < 2",
    ),
    "p.gemspec": (
        "s.name = 'p'\ns.version = P::VERSION\ns.executables = %w[x]\n"
        "s.required_ruby_version = '>= 3.2'\ns.add_development_dependency('a', '1')",
        "bin x; toolchain ruby >= 3.2; dependency a 1; package p",
    ),
    "Rakefile": (
        "namespace :a do\n  task b: :c do\n  end\n  RSpec::Core::RakeTask.new(:d)\nend\n"
        "task 'e:f' => :g\nRuboCop::RakeTask.new\n",
        "rake a:b; rake a:d; rake e:f; rake rubocop",
    ),
    "pom.xml": (
        '<project xmlns="urn:x"><artifactId>p</artifactId><properties><v>2</v>'
        "<java.version>21</java.version></properties><profiles><profile><id>ci</id></profile>"
        "</profiles><dependencies><dependency><groupId>g</groupId><artifactId>a</artifactId>"
        "<version>${v}</version></dependency></dependencies></project>",
        "package p; toolchain java 21; maven-profile ci; dependency g:a 2",
    ),
    "build.gradle.kts": (
        'id("a.b") version "1"\napi("g:a:2")\n// api("g:b:3")\njvmToolchain(21)\n'
        'tasks.register<Copy>("c")\nval d by tasks.registering\ntask e {\n}\n',
        "dependency a.b 1; dependency g:a 2; toolchain java 21; gradle c; gradle d; gradle e",
    ),
    "gradle/libs.versions.toml": (
        '[versions]\nv = "1"\n[libraries]\na = {module = "g:a", version.ref = "v"}\n'
        '[plugins]\np = "x.y:2"',
        "dependency v 1; dependency g:a 1; dependency x.y 2",
    ),
    "gradle-wrapper.properties": ("distributionUrl=x/gradle-8.5-bin.zip", "toolchain gradle 8.5"),
    "composer.json": (
        '{"scripts": {"t": ["x"]}, "require": {"php": "^8", "a/b": "1"}}',
        "composer t; toolchain php ^8; dependency a/b 1",
    ),
    ".pre-commit-config.yaml": ("repos:\n- rev: 1.10\n  hooks:\n  - id: a", "dependency a 1.10"),
    "compose.yaml": (
        "services:\n  db:\n    image: host:5000/x/postgres:16",
        "dependency postgres 16",
    ),
    "Dockerfile": (
        "ARG V=1.25\nFROM --platform=$P golang:${V}-alpine@sha256:0 AS a\nFROM a\nFROM scratch",
        "toolchain go 1.25-alpine",
    ),
    "web/.nvmrc": ("22\n", "toolchain node 22"),
    ".python-version": ("# a\n3.10\n", "toolchain python 3.10"),
    ".tool-versions": ("nodejs 22 # a\n", "toolchain node 22"),
}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("path", SAMPLES)
def test_parses_declarations(path, newline):
    text, expected = SAMPLES[path]
    assert is_manifest(path)
    actual = [
        f"{item.runner} {item.name}" if item.kind == TASK else " ".join(item[:3]).strip()
        for item in parse_manifest(path, text.replace("\n", newline))
    ]
    assert actual == expected.split("; ")


@pytest.mark.parametrize(
    "path",
    ["", "a.py", "config.toml", "Dockerfile.md", "docs/Makefile/a.txt", "mise-tasks/README.md"],
)
def test_rejects_other_paths(path):
    assert not is_manifest(path)
    assert parse_manifest(path, "") is None


@pytest.mark.parametrize(
    ("path", "template", "expected_body", "expected_line"),
    [
        ("Makefile", "\nNAME: a\n\tgo  test\n# comment\nother:\n", "a go test", 2),
        ("justfile", "NAME:\n  go test\n", "go test", 1),
        ("Rakefile", "task :NAME do\n  sh 'x'\nend\n", "sh 'x'", 1),
        ("package.json", '{"x": "NAME",\n"scripts": {\n"NAME": "go test"}}', "go test", 3),
        ("Taskfile.yml", "tasks:\n  NAME:\n    desc: NAME\n    cmds: [go test]", "go test", 2),
    ],
)
def test_task_body_is_independent_of_name(path, template, expected_body, expected_line):
    for name in ("old", "new"):
        task = parse_manifest(path, template.replace("NAME", name))[0]
        assert (task.name, task.value, task.line) == (name, expected_body, expected_line)


ALIAS_BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(50))
INVALID_SAMPLES = {
    "syntax error": ("package.json", "{"),
    "root type": ("package.json", "[]"),
    "deep nesting": ("package.json", "[" * 100_000),
    "deep YAML nesting": ("compose.yaml", "[" * 100_000),
    "long dotted key": ("Cargo.toml", "a." * 100_000 + "a = 1"),
    "alias bomb": ("Taskfile.yml", ALIAS_BOMB + "tasks: {t: *a50}"),
    "entity": ("pom.xml", '<!DOCTYPE p [<!ENTITY e "x">]><project>&e;</project>'),
    "brace expansion": ("tox.ini", "[tox]\nenvlist = " + "{a,b}" * 50),
}


@pytest.mark.parametrize("name", INVALID_SAMPLES)
def test_returns_none_for_invalid_input(name):
    assert parse_manifest(*INVALID_SAMPLES[name]) is None


def test_skips_values_of_unexpected_types():
    assert parse_manifest("package.json", '{"name": 1, "scripts": [], "engines": null}') == ()


@settings(max_examples=200, derandomize=True, database=None, deadline=None)
@given(st.sampled_from(list(SAMPLES)), st.integers(0, 300), st.integers(0, 20), st.text())
def test_never_raises(path, offset, deletion_length, insertion):
    text = SAMPLES[path][0]
    text = text[:offset] + insertion + text[offset + deletion_length :]
    for item in parse_manifest(path, text) or ():
        assert item.name and isinstance(item.value, str) and item.line >= 1
