"""The packages, the manual and the completion as they are built. Nothing is installed."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
QUERY = "/usr/libexec/gpu-adopt/slurm-query"


def run(*command, **options):
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)
    assert result.returncode == 0, result.stdout[-4000:]
    return result.stdout


def build(directory, *options):
    """The packages, by name."""
    run(SOURCE / "scripts/package", "--output", directory, *options)
    return {re.sub(r"[-_]\d.*", "", path.name): path for path in directory.iterdir()}


@pytest.fixture(scope="module")
def debs(tmp_path_factory):
    return build(tmp_path_factory.mktemp("debs"), "deb")


@pytest.fixture(scope="module")
def rpms(tmp_path_factory):
    # The build dependencies are there, but under Debian's names and not in rpm's database.
    return build(tmp_path_factory.mktemp("rpms"), "rpm", "--", "--nodeps")


@pytest.fixture(scope="module")
def usr(debs, tmp_path_factory):
    directory = tmp_path_factory.mktemp("unpacked")
    run("dpkg-deb", "--extract", debs["libpam-gpu-adopt"], directory)
    return directory / "usr"


@pytest.fixture(scope="module")
def helps(usr):
    """The --help of each command in gpu-adopt's table."""
    commands = re.findall(r'^\t\{"([a-z-]+)", command_', (SOURCE / "gpu-adopt/main.c").read_text(), re.MULTILINE)
    assert {"enable", "status"} < set(commands)
    return {command: run(usr / "bin/gpu-adopt", command, "--help") for command in commands}


def options_in(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", text))


def usage_options(help_text):
    return options_in(help_text.partition("\n\n")[0]) - {"--help"}


def manual(usr, page):
    return run("man", "--no-hyphenation", "--no-justification", "--local-file",
               usr / f"share/man/man{page[-1]}/{page}.gz", env=os.environ | {"MANWIDTH": "200", "LC_ALL": "C"})


def complete(usr, *words):
    script = f"""source {usr}/share/bash-completion/completions/gpu-adopt
        COMP_WORDS=(gpu-adopt {shlex.join(words)}) COMP_CWORD={len(words)}
        $(complete -p gpu-adopt | cut -d' ' -f3) gpu-adopt "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"
        echo "${{COMPREPLY[@]}}" """
    return set(run("bash", "-c", script, env={"PATH": f"{usr}/bin:/usr/bin:/bin"}).split())


def test_lintian_has_no_complaint(debs):
    run("lintian", "--fail-on", "error,warning", *debs.values())


def test_only_the_helpers_deb_depends_on_slurm(debs):
    assert "slurm" not in run("dpkg-deb", "--field", debs["libpam-gpu-adopt"], "Depends", "Pre-Depends")
    assert "libslurm" in run("dpkg-deb", "--field", debs["gpu-adopt-slurm-query"], "Depends")
    assert [name for name, deb in debs.items() if QUERY in run("dpkg-deb", "--contents", deb)] == [
        "gpu-adopt-slurm-query"]


def test_only_the_helpers_rpm_depends_on_slurm(rpms):
    for query, word in (("--requires", "slurm"), ("--list", QUERY)):
        assert [name for name, rpm in rpms.items() if word in run("rpm", "-qp", query, rpm)] == [
            "pam_gpu_adopt-slurm-query"]


def test_versions_agree(debs, rpms, usr):
    version = run(usr / "bin/gpu-adopt", "--version").split()[1]
    assert {path.name.split("_")[1] for path in debs.values()} == {version}
    assert {path.name.split("-")[-2] for path in rpms.values()} == {version}
    assert f"\n## {version}\n" in (SOURCE / "CHANGELOG.md").read_text()


def test_readme_installs_every_library_that_the_build_needs():
    control = (SOURCE / "packaging/debian/control").read_text()
    named = re.search(r"^sudo apt install (.*)", (SOURCE / "README.md").read_text(), re.MULTILINE)[1]
    assert set(re.findall(r"^ (lib\S+-dev)", control, re.MULTILINE)) == set(re.findall(r"lib\S+-dev", named))


def test_selinux_module_is_compiled_for_both_domains_of_sshd(rpms):
    rules = run("bash", "-o", "pipefail", "-c", "rpm2cpio $0 | cpio --quiet -i --to-stdout '*.pp' | $1",
                rpms["pam_gpu_adopt-selinux"], "/usr/libexec/selinux/hll/pp")
    callers = " ".join(re.findall(r"\(typeattributeset gpu_adopt_caller \((.*)\)\)", rules)).split()
    assert {"sshd_t", "sshd_session_t"} <= set(callers)
    assert "(typetransition gpu_adopt_caller gpu_adopt_exec_t process gpu_adopt_t)" in rules


def test_every_help_has_an_example(usr, helps):
    texts = helps | {"": run(usr / "bin/gpu-adopt", "--help")}
    assert [command for command, text in texts.items()
            if not re.search(rf"^Examples?:.*gpu-adopt {command}", text, re.MULTILINE | re.DOTALL)] == []


def test_every_option_that_is_parsed_is_in_a_usage_line(helps):
    sources = "".join(path.read_text() for path in SOURCE.glob("gpu-adopt/*.c"))
    parsed = {f"--{name}" for name in re.findall(r'\{"([a-z-]+)", (?:no|required|optional)_argument', sources)}
    assert parsed - {"--help"} == set().union(*map(usage_options, helps.values()))


def test_man_page_has_every_command_and_option(usr, helps):
    headings = re.findall(r"^   ([a-z-]+)(.*)", manual(usr, "gpu-adopt.1"), re.MULTILINE)
    assert {command: options_in(rest) for command, rest in headings} == {
        command: usage_options(text) for command, text in helps.items()}


def test_man_page_has_every_setting(usr):
    table = (SOURCE / "lib/login/settings.c").read_text().partition(" keys[] = {")[2].partition("\n};")[0]
    keys = set(re.findall(r'^\t(?:\w+\(|\{")(\w+)', table, re.MULTILINE))
    page = manual(usr, "gpu-adopt.conf.5").partition("\nSETTINGS")[2].partition("\nEXAMPLES")[0]
    entries = re.findall(r"^ {7}([a-z]\w+(?:, \w+)*)(?: = .*)?$", page, re.MULTILINE)
    assert "admins" in keys
    assert set(", ".join(entries).split(", ")) == keys


def test_completion_offers_every_command_and_option(usr, helps):
    assert complete(usr, "") == {*helps, "--help", "--version"}
    assert {command: complete(usr, command, "--") for command in helps} == {
        command: usage_options(text) | {"--help"} for command, text in helps.items()}


def test_completion_fits_the_place(usr):
    assert complete(usr, "ena") == {"enable"}
    assert "root" in complete(usr, "run", "--user", "roo")
    assert "other" in complete(usr, "enable", "--service", "=", "oth")
    assert complete(usr, "run", "--gpus", "") == set()
    assert "sha256sum" in complete(usr, "run", "--gpus", "0", "--", "sha2")
