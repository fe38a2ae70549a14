"""The model's replies are scripted in sdk/main_test.go."""

import pandas as pd
import pytest

import glovebox

NUMBERS = {"df_n": pd.DataFrame({"n": [1, 2, 3]})}


def test_a_query_gives_a_frame(box):
    frame = box.query("shop", "select region, sum(amount) as total from sales group by 1 order by 1")
    assert frame.records() == [{"region": "North", "total": 140}, {"region": "South", "total": 250}]
    assert frame.origin.kind == "sql"


def test_a_role_sees_its_part_of_the_tables(box):
    assert {source.name: source.needs_role for source in box.datasources()} == {
        "shop": False,
        "regional": True,
    }
    assert [table.name for table in box.catalogue("shop").tables] == ["sales"]
    assert box.search("shop", "North")[0].table == "sales"
    for regions, rows in [(["North", "South"], 3), ("North", 2), ('["North", "South"]', 0)]:
        assert box.table("regional", "sales", role="rep", variables={"regions": regions}).rows == rows
    with pytest.raises(TypeError, match="rol"):
        box.catalogue("shop", rol="rep")


def test_reports_are_verified_stored_and_deleted(box, tmp_path):
    code = "export default () => <h1>Rows: {load_dataframe('df_n').length}</h1>"
    with pytest.raises(glovebox.APIError) as refused:
        box.create_report(code.replace("df_n", "df_m"), frames=NUMBERS)
    assert refused.value.diagnostics[0].line == 1

    report = box.create_report(code, frames=NUMBERS, theme="dark")
    report.save(tmp_path / "report.html")
    assert "Rows: 3" in (tmp_path / "report.html").read_text()
    assert [listed.id for listed in box.reports()] == [report.id]
    assert box.report(report.id).source == code
    assert report.warnings == []
    with pytest.raises(glovebox.APIError, match="df_n"):
        report.refresh()
    with pytest.raises(glovebox.APIError, match="pdf or png"):
        report.export("gif")
    report.delete()
    assert box.reports() == []


def test_the_report_agent_streams_its_steps(box):
    seen = []
    answer = box.generate_report("Report Python", frames=NUMBERS, on_step=seen.append)
    assert answer.report.title == "Total 6"
    assert [step.kind for step in answer.steps] == ["model", "tool", "model", "verify"]
    assert [step for step in seen if step.status != "running"] == answer.steps
    assert answer.usage.model_calls == 2


def test_the_analysis_agent_takes_a_follow_up(box):
    first = box.analyze("Analyse Python", frames=NUMBERS)
    assert (first.answer, first.code[0].language) == ("It is **6**.", "python")
    second = box.analyze("Double it Python", after=first.follow_up)
    assert second.steps[1].output == "12"
    assert len(second.follow_up.history) == 4


def test_a_question_back_is_answered_with_the_same_frames(box):
    with pytest.raises(glovebox.APIError) as asked:
        box.generate_report("Vague Python", frames=NUMBERS)
    assert asked.value.question == "Which year?"
    drafts = []
    answer = box.analyze("2024", after=asked.value, on_text=drafts.append)
    assert drafts[-1] == answer.answer == "It rose."
    assert list(answer.follow_up.frames) == ["df_n"]


def test_a_workspace_keeps_a_conversation(box):
    chat = box.workspace("chat/1", title="Sums")
    assert chat.write_file("n.csv", "n\n1\n2\n3\n").frames[0].name == "df_n"
    first = chat.analyze("Analyse here Python")
    assert box.analyze("Double it here Python", after=first.follow_up).steps[1].output == "12"
    info = box.workspace("chat/1").info()
    assert [turn.answer for turn in info.turns] == ["It is **6**.", "12"]
    assert (info.files[0].frames, chat.read_file("n.csv")[:2]) == (["df_n"], b"n\n")
    assert [listed.title for listed in box.workspaces()] == ["Sums"]
    chat.delete(purge=True)
    assert (box.workspaces(), box.frames()) == ([], [])


def test_a_model_of_your_own_calls_the_servers_tools(box):
    assert "execute_sql" in [tool["function"]["name"] for tool in box.tools()]
    first = box.call_tool("execute_sql", {"sql": "select sum(n) from df_n", "name": "sum"}, frames=NUMBERS)
    assert (first.frames[0].name, first.frames[0].rows) == ("df_sum", 1)
    assert box.attach_workspace(first.workspace).call_tool("execute_sql", '{"sql": ').is_error
