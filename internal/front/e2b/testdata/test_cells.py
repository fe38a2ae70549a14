import base64

import pytest
from e2b import NotFoundException, SandboxException, TimeoutException


def test_output_results_and_errors(shared):
    first = shared.run_code("    import os\n    print('é 😀\\u2028')\n    os.getcwd()")
    assert (first.logs.stdout, first.text) == (["é 😀\u2028\n"], "/home/user")
    second = shared.run_code("1 / 0")
    assert (second.error.name, second.error.value) == ("ZeroDivisionError", "division by zero")
    assert second.execution_count == first.execution_count + 1
    assert shared.run_code("6 * 7;").results == []
    assert shared.run_code("{'a': [1, 2.5, None]}").results[0].json == {"a": [1, 2.5, None]}
    assert shared.run_code("[print]").results[0].formats() == ["text"]


def test_a_table_has_its_data_and_display_prints_nothing(shared):
    x = shared.run_code(
        "import pandas as pd\n"
        "df = pd.DataFrame({'day': pd.to_datetime(['2024-01-02', None]), 'n': [1.5, None]})\n"
        "display({'text/latex': 'x', 'text/x-own': 'y'}, raw=True); display(df); df"
    )
    raw, shown, result = x.results
    assert (raw.latex, raw.extra, x.logs.stdout) == ("x", {"text/x-own": "y"}, [])
    assert (shown.is_main_result, result.is_main_result) == (False, True)
    assert result.data == {"day": ["2024-01-02T00:00:00", None], "n": [1.5, None]}
    assert "<table" in result.html


def bars(*triples):
    return [{"label": label, "group": group, "value": value} for label, group, value in triples]


BOX = {"min": 1, "first_quartile": 2, "median": 3, "third_quartile": 4, "max": 4, "outliers": [100]}
CHARTS = {
    "plt.plot(['a', 'b'], [1, 2]); plt.axhline(1); plt.ylabel('Time (s)')": {
        "type": "line",
        "x_scale": "categorical",
        "y_unit": "s",
        "elements": [{"label": "Line 0", "points": [["a", 1], ["b", 2]]}],
    },
    "pd.Series([1, 2, 3], pd.date_range('2024-01-30', periods=3), name='n').plot()": {
        "x_scale": "datetime",
        "elements": [
            {
                "label": "n",
                "points": [
                    [f"2024-{day}T00:00:00", n] for n, day in enumerate(["01-30", "01-31", "02-01"], 1)
                ],
            }
        ],
    },
    "plt.colorbar(plt.scatter([1], [2], c=[3], label='s'))": {
        "type": "scatter",
        "elements": [{"label": "s", "points": [[1, 2]]}],
    },
    "plt.bar(['a', 'b'], [5, 5])": {"elements": bars(("a", "Group 0", 5), ("b", "Group 0", 5))},
    "plt.bar([2020, 2021], [1, 2], label='n')": {"elements": bars(("2020", "n", 1), ("2021", "n", 2))},
    "pd.DataFrame({'p': [1, 2], 'q': [3, 4]}, ['a', 'b']).plot.barh(stacked=True, ylabel='kind')": {
        "x_label": "kind",
        "elements": bars(("a", "p", 1), ("b", "p", 2), ("a", "q", 3), ("b", "q", 4)),
    },
    "p, q = plt.bar(['a'], [1]), plt.bar(['b'], [2]); plt.legend([q, p], ['q', 'p'])": {
        "elements": bars(("a", "p", 1), ("b", "q", 2))
    },
    "plt.pie([3, 1], labels=['a', 'b'])": {
        "elements": [{"label": "a", "angle": 270, "radius": 1}, {"label": "b", "angle": 90, "radius": 1}]
    },
    "plt.boxplot([[1, 2, 3, 4, 100]], tick_labels=['a'], orientation='horizontal')": {
        "type": "box_and_whisker",
        "elements": [{"label": "a", **BOX}],
    },
    "plt.bar(['a', 'b', 'c'], [1, 2, 3]); plt.plot([0, 1, 2])": {"type": "unknown", "elements": []},
    "plt.subplots(1, 2)[1][0].plot([1]); plt.suptitle('Both')": {"type": "superchart", "title": "Both"},
}


@pytest.mark.parametrize("code", CHARTS)
def test_charts_have_their_data(shared, code):
    x = shared.run_code(f"import matplotlib.pyplot as plt, pandas as pd\n{code}\nplt.show()")
    assert x.error is None
    [result] = x.results
    assert base64.b64decode(result.png).startswith(b"\x89PNG")
    chart = result.chart.to_dict()
    assert {key: chart[key] for key in CHARTS[code]} == CHARTS[code]


def test_a_picture_that_is_saved_is_shown_once(shared):
    x = shared.run_code("from PIL import Image\np = Image.new('RGB', (2, 2))\np.save('p.png')\np")
    assert [result.formats() for result in x.results] == [["png"]]


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("python", "import os; print(os.getenv('REGION'), os.getenv('ONCE', ''), os.getcwd())"),
        ("ts", "console.log(process.env.REGION as string, process.env.ONCE ?? '', process.cwd())"),
        ("bash", 'echo "$REGION $ONCE $PWD"'),
    ],
)
def test_a_cells_variables_last_for_that_cell(shared, language, code):
    def printed(**envs):
        return "".join(shared.run_code(code, language=language, envs=envs).logs.stdout)

    assert printed(REGION="it's $south\n", ONCE="1") == "it's $south\n 1 /home/user\n"
    assert printed() == "north  /home/user\n"


def test_contexts_have_their_own_variables_and_directory(shared):
    shared.files.write("project/helper.py", "NAME = 'helper'")
    other = shared.create_code_context(cwd="project")
    shared.run_code("mine = 1")
    assert (
        shared.run_code("import helper, os; mine = 2; os.getcwd()", context=other).text
        == "/home/user/project"
    )
    assert shared.run_code("mine").text == "1"
    shared.restart_code_context(other)
    assert shared.run_code("mine", context=other).error.name == "NameError"
    assert shared.list_code_contexts()[-1].id == other.id
    shared.remove_code_context(other)
    with pytest.raises(NotFoundException):
        shared.run_code("1", context=other)
    with pytest.raises(SandboxException, match=r"/root.*out of reach"):
        shared.run_code("1", context=shared.create_code_context(cwd="/root"))


def test_a_client_that_gives_up_interrupts_the_cell(shared):
    shared.run_code("kept = 'yes'")
    with pytest.raises(TimeoutException):
        shared.run_code("import time; time.sleep(600)", timeout=0.5)
    assert shared.run_code("kept").text == "yes"


def test_a_context_that_dies_begins_again_at_home(create):
    sandbox = create(envs={"REGION": "north"})
    assert sandbox.run_code("import os; os.abort()").error.name == "Crash"
    x = sandbox.run_code("import os; os.getcwd() + ' ' + os.environ['REGION']")
    assert x.text == "/home/user north"
