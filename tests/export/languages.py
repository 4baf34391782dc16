"""Runs exported source in Node, gcc and Mono. One program holds all the agents of a test."""

import json
import shutil
import subprocess
from typing import NamedTuple

import pytest

STRICT = ["-Wall", "-Wextra", "-pedantic", "-Wshadow", "-Wconversion", "-Werror"]


class Call(NamedTuple):
    """Each prints a line: its numbers, or `refused`."""

    method: str  # probs, value, greedy, sample or reset
    obs: list = ()
    legal: list | None = None
    seat: int = -1


class Script(NamedTuple):
    source: object
    calls: list
    seed: int = 7


def run(folder, *command):
    if not shutil.which(command[0]) and not command[0].startswith("./"):
        pytest.skip(f"{command[0]} is not installed")
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0 and not done.stderr, done.stdout + done.stderr
    return done.stdout


def node(folder, scripts):
    main = [
        "const show = (call) => { try { const x = call() ?? [];",
        "console.log([x.discrete ?? x, x.continuous ?? []].flat().join(' '));",
        "} catch (error) { if (error.name !== 'Error') throw error; console.log('refused'); } };",
    ]
    for number, script in enumerate(scripts.values()):
        (folder / f"{number}.mjs").write_text(script.source.javascript())
        main += [f"import {{ Agent as A{number} }} from './{number}.mjs';"]
        main += [f"{{ const a = new A{number}({{ seed: {script.seed} }});"]
        for method, obs, legal, seat in script.calls:
            options = json.dumps({"seat": seat, "greedy": method == "greedy"})
            method = "act" if method in ("greedy", "sample") else method
            main += [f"show(() => a.{method}({json.dumps(obs)}, {json.dumps(legal)}, {options}));"]
        main += ["}"]
    (folder / "main.mjs").write_text("\n".join(main))
    return _lines(run(folder, "node", "main.mjs"), scripts)


def gcc(folder, scripts, compiler=("gcc", "-std=c99")):
    includes, main = ["#include <stdio.h>"], []
    for stem, script in scripts.items():
        header = script.source.c(stem)
        name = header.split("static ")[1].split("_state")[0]
        (folder / f"{name}.h").write_text(header)
        includes += [f'#include "{name}.h"']
        main += [f"{{ static {name}_state s; {name}_init(&s, {script.seed});"]
        for method, obs, legal, seat in script.calls:
            given = f"&s, obs, {'legal' if legal else 'NULL'}"
            body = {
                "reset": f"{name}_reset(&s); (void)obs;",
                "probs": f"const float *p = {name}_probs({given}); if (!p) printf(NO);"
                f"else for (int i = 0; i < {name.upper()}_CHOICES; i++) show(p[i]);",
                "value": f"float v = {name}_value({given}); if (v != v) printf(NO); else show(v);",
            }.get(
                method,
                f"if ({name}_act({given}, {int(method == 'greedy')}) == {name.upper()}_FAILED)"
                f"printf(NO); else {{ for (int i = 0; i < {name.upper()}_BRANCHES; i++)"
                f"show(s.discrete[i]); for (int i = 0; i < {name.upper()}_CONTINUOUS_SIZE; i++)"
                "show(s.continuous[i]); }",
            )
            arrays = f"const float obs[] = {{{_floats(obs or [0.0], 'NAN')}}};"
            arrays += f"const bool legal[] = {{{json.dumps(legal)[1:-1]}}};" if legal else ""
            main += [f'{{ {arrays} s.seat = {seat}; {body} puts(""); }}']
        main += ["}"]
    includes += ['#define NO "refused"', 'static void show(double x) { printf("%.9g ", x); }']
    (folder / "main.c").write_text("\n".join([*includes, "int main(void) {", *main, "}\n"]))
    run(folder, *compiler, *STRICT, "main.c", "-o", "main", "-lm")
    return _lines(run(folder, "./main"), scripts)


def gxx(folder, scripts):
    return gcc(folder, scripts, ("g++", "-std=c++11"))


def mono(folder, scripts):
    main, files = [], ["Main.cs"]
    for stem, script in scripts.items():
        text = script.source.c_sharp(stem)
        name = text.split("public sealed class ")[1].split()[0]
        (folder / f"{name}.cs").write_text(text)
        files += [f"{name}.cs"]
        main += [f"{{ var a = new Sparring.{name}({script.seed});"]
        for method, obs, legal, seat in script.calls:
            mask = f"new bool[] {{{json.dumps(legal)[1:-1]}}}" if legal else "null"
            given = f"new float[] {{{_floats(obs, 'float.NaN')}}}, {mask}"
            body = {
                "reset": "a.Reset();",
                "probs": f"foreach (var x in a.Probs({given})) Show(x);",
                "value": f"Show(a.Value({given}));",
            }.get(
                method,
                f"a.Act({given}, {json.dumps(method == 'greedy')}); foreach (var x in a.Discrete)"
                "Show(x); foreach (var x in a.Continuous) Show(x);",
            )
            refused = "when (e is ArgumentException || e is InvalidOperationException)"
            main += [f"a.Seat = {seat}; try {{ {body} }} catch (Exception e) {refused}"]
            main += ['{ Console.Write("refused"); } Console.WriteLine();']
        main += ["}"]
    show = (
        'Console.Write(x.ToString("R", System.Globalization.CultureInfo.InvariantCulture) + " ");'
    )
    start = (
        f"using System; class Test {{ static void Show(float x) {{ {show} }} static void Main() {{"
    )
    (folder / "Main.cs").write_text("\n".join([start, *main, "} }"]))
    run(folder, "mcs", "-warn:4", "-warnaserror", "-checked", "-out:main.exe", *files)
    return _lines(run(folder, "mono", "main.exe"), scripts)


def _floats(numbers, nan):
    return ", ".join(f"{each!r}f" if each == each else nan for each in map(float, numbers))


def _lines(output, scripts):
    """By script, each call's numbers, or None if it was refused."""
    lines = (None if "refused" in x else list(map(float, x.split())) for x in output.splitlines())
    return {name: [next(lines) for _ in script.calls] for name, script in scripts.items()}
