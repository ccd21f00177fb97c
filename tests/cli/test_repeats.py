import pytest
import typer

from kinetrace.cli import app

COMMANDS = typer.main.get_command(app).commands


@pytest.mark.parametrize(
    ("words", "name"),
    [
        ("train clips -o m.kt --crop 0,0,9,9 --crop=1,1,9,9", "--crop"),
        ("detect m.kt a.mp4 -o a.csv --output a.eaf", "--output / -o"),
        ("predict m.kt a.mp4 -j1 -j2", "--jobs / -j"),
        ("check clips --camera-compensation --no-camera-compensation", "--no-camera-compensation"),
    ],
)
def test_an_option_with_one_value_is_refused_a_second(command, words, name):
    result = command(*words.split())
    assert (result.exit_code, f"{name} is given 2 times" in result.stderr) == (2, True)


def test_lists_and_switches_may_be_repeated():
    words = ["m.kt", "a.mp4", "b.mp4", "--threshold", "0.6", "--threshold", "nod=0.8", "--json", "--json"]
    given = COMMANDS["detect"].make_context("detect", words).params
    assert (list(given["threshold"]), given["as_json"]) == (["0.6", "nod=0.8"], True)
