"""Every lesson, played through the window; wandering off; and handing a lesson out."""

import re

import pytest
from PySide6.QtCore import QPoint, QRect
from PySide6.QtWidgets import QFileDialog, QMessageBox

from gibbs_core.course.lesson import course
from gibbs_core.work import open_work
from gibbs_gui.theme import colours
from gibbs_gui.window import MainWindow
from tests.gibbs_gui.student import Student, click
from tests.support import SEED

# By lesson and step: the range in which each figure that a reply quotes must lie, for the reply to be true.
CLAIMS = {
    (1, 6): [(0.61, 0.69), (0.651, 0.6512)],
    (4, 1): [(-3.1, -0.1)],
    (4, 3): [(-1.3, 1.3)],
    (4, 4): [(-1.3, 1.3)],
    (4, 5): [(-0.06, 0.06)],
    (5, 1): [(0.145, 0.155), (0.1586, 0.1588)],
    (5, 2): [(0.165, 0.18), (0.011, 0.016)],
    (5, 3): [(0.0055, 0.008)],
    (5, 5): [(0.01, 0.02)],
    (5, 6): [(250, 600)],
    (8, 2): [(1, 170)],
    (8, 3): [(-6.1, -5.9)],
    (8, 5): [(1.05, 3)],
    (9, 2): [(3500, 6500)],
    (9, 3): [(50, 600)],
    (9, 4): [(3500, 6500)],
    (10, 3): [(0.99, 1.01), (2000, 4500)],
    (10, 6): [(3.33, 3.45), (0.47, 0.57)],
}
HANDOUT = """\
title = "Wings <b>now</b>"
[[step]]
say = "What is the mean of <i>mu</i>?"
answer = "mean of mu"
then = "Press End."
until = { ended = true }
reply = "It is {mean of mu}."
[[step]]
model = "bivariate-normal"
say = "Another model."
[[step]]
model = "attached"
draws = 300
say = "And back."
"""


def quoted(template, reply):
    pattern = re.sub(r"\\\{.*?\\\}", r"([−\\d.,e]*\\d)", re.escape(template))
    return [float(text.replace("−", "-").replace(",", "")) for text in re.fullmatch(pattern, reply).groups()]


def assert_readable(app):
    window, card = app.window, app.window.lessons.card
    app.until(lambda: card.height() >= card.heightForWidth(card.width()))  # once it is laid out
    assert window.size().toTuple() == (1280, 720)
    assert window.rect().contains(QRect(card.mapTo(window, QPoint()), card.size()))
    app.until(lambda: not window.workspace.upper.verticalScrollBar().maximum())


def test_every_lesson(app, questions):
    student, problems, claims = Student(app), [], dict(CLAIMS)
    app.session.problem.connect(problems.append)
    assert len(course()) == 10
    for number, title in enumerate(course(), 1):
        app.session.set_settings(seed=SEED)
        click(student.lessons.welcome.begin)
        student.settle()
        assert student.sitting.lesson.title == title
        while sitting := student.sitting:
            step, where = sitting.step, (number, sitting.index + 1)
            assert not student.guide.astray and student.card.say.text() == step.say, where
            assert app.window.tabs.current.key == step.scene.tab, where
            assert sitting.outcome.done == (not step.question and not step.goal), where
            if sitting.asking:
                assert_readable(app)
                assert step.question.choices or app.window.focusWidget() is student.card.entry, where
                student.predict(f"{app.snapshot.step.after[0] / 2:.2f}" if where == (2, 3) else None)
            if step.goal:
                assert not sitting.outcome.done and student.guide.unmet and student.card.skip.isVisible(), where
                student.act()
            app.until(lambda sitting=sitting: sitting.outcome.done)
            assert sitting.outcome.right is (True if step.question else None), where
            assert student.card.reply.text() == sitting.outcome.reply
            for value, (low, high) in zip(
                quoted(step.reply, sitting.outcome.reply), claims.pop(where, ()), strict=False
            ):
                assert low <= value <= high, (where, sitting.outcome.reply)
            assert_readable(app)
            student.go_on()
        assert student.lessons.entries[title].text().endswith("✓") and not app.window.document.modified
    assert not claims and not questions and not any(problems) and not app.session.homework.active


def test_the_lit_line_and_wandering_off(app, questions, monkeypatch):
    student, panel = Student(app), app.window.workspace.algorithm
    assert not panel.isVisible()
    for height, offered in ((720, True), (560, False), (720, True)):  # the offer never makes the column scroll
        app.window.resize(1280, height)
        app.until(lambda offered=offered: student.lessons.welcome.isVisible() == offered)
    app.open("gamma-gaussian")
    assert not student.lessons.welcome.isVisible()
    student.begin(1)
    app.until(lambda: panel.lit and panel.joint.ready)
    assert panel.lit == ["Start at x = 5, y = −10"] and app.inked(panel.joint, colours().ink).any()
    for steps, line in ((1, "Draw x given y"), (2, "Draw y given x"), (7, "Draw x given y")):
        app.player.seek(steps)
        app.settle()
        assert panel.lit == [line] and app.inked(panel.lines[1 - steps % 2], "#ffffff").any()
    while student.sitting:
        student.go_on()
    assert not student.lessons.ticked and student.lessons.welcome.begin.text() == "Take it again"

    student.begin(3)
    app.type(student.card.entry, "lots")
    assert student.sitting.asking and "must be a number" in student.card.error.text()
    student.predict("3")
    app.type(app.window.workspace.parameters.boxes["rho"], "0.2")
    app.player.seek(1)
    student.settle()
    assert student.card.notice.text() == "You have changed rho." and not student.sitting.outcome.done
    click(student.card.restore)
    student.settle()
    assert (app.session.setup.parameters["rho"], app.player.reached, student.guide.astray) == (0.5, 0, [])
    student.act()
    assert student.card.mark.text() == "Not quite. The answer: −5 (you said 3)"
    student.go_on()
    student.go_on()
    assert app.player.reached == 2, "a step that is skipped is done for the student"

    app.open("gamma-gaussian")
    app.window.tabs.editor.editor.appendPlainText("# mine")
    student.settle()
    assert student.guide.astray == ["the model"] and not questions
    with monkeypatch.context() as patch:
        patch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.Cancel)
        for leaving in (student.card.restore.click, student.card.go_on, lambda: student.begin(2)):
            leaving()
            student.settle()
            assert "# mine" in app.window.tabs.editor.draft.text
            assert (student.sitting.lesson.title, student.sitting.index) == ("The walk in", 2)
    click(student.card.restore)
    student.settle()
    assert questions == ["Save your changes?"] and not student.guide.astray and app.player.reached == 2


def test_handing_out(app, questions, tmp_path, monkeypatch):
    student, window, path = Student(app), app.window, tmp_path / "handout.gibbs"
    app.open("midge-wings")
    app.session.set_notes("Due on Friday")
    window.commands["write lesson"].trigger()
    editor = student.lessons.editor
    app.until(lambda: "example" in editor.status.text())
    editor.text.setPlainText(HANDOUT.replace("draws", "drawz"))
    app.until(lambda: "Step 3: There is no key 'drawz'" in editor.status.text())
    assert not editor.try_it.isEnabled()
    (tmp_path / "wings.lesson").write_text(HANDOUT.replace("\n", "\r\n"), "utf-16", newline="")
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(tmp_path / "wings.lesson"), ""))
    click(editor.load)
    app.until(editor.try_it.isEnabled)
    editor.text.moveCursor(editor.text.textCursor().MoveOperation.Start)
    click(editor.try_it)
    student.settle()
    app.session.set_settings(draws=700)  # the teacher's second thoughts belong to the work
    student.settle()
    assert not student.guide.astray
    student.go_on()
    assert app.session.setup.model.names == ("x", "y") and window.document.modified
    app.save(path)

    app.open("bivariate-normal")
    app.drop(path)
    app.until(lambda: student.guide.at_home)
    student.settle()
    assert (student.sitting.index, app.session.setup.settings.draws, app.session.notes) == (0, 700, "Due on Friday")
    assert student.card.say.text() == "What is the mean of <i>mu</i>?" and not window.document.modified
    student.predict("1.8")
    student.act()
    outcome = student.sitting.outcome
    assert outcome.right and float(outcome.answer) == pytest.approx(1.805, abs=0.02) and window.document.modified
    student.go_on()
    assert window.document.saved.path == path
    app.save(path)
    assert open_work(path).lesson.progress["step"] == 1

    app.open("bivariate-normal")
    app.open(path)
    app.until(lambda: student.guide.at_home)
    student.settle()
    assert student.sitting.index == 1 and student.sitting.outcomes[0] == outcome
    student.go_on()
    assert "mu" in app.session.setup.model.names and app.session.setup.settings.draws == 300
    assert not questions

    window.commands["lesson again"].trigger()
    student.settle()
    click(student.card.leave)
    student.settle()
    app.session.set_settings(draws=900)  # with no answers in it, the handout is its writer's to change
    app.save(path := tmp_path / "next year.gibbs")
    app.open(path)
    app.until(lambda: student.guide.at_home)
    student.settle()
    assert student.sitting.asking and app.session.setup.settings.draws == 900 and not student.guide.astray


def test_lesson_files(app, tmp_path):
    student, path = Student(app), tmp_path / "mine.LESSON"
    text = "title = 'Mine'\n[[step]]\nsay = 'Go.'\nmodel = '''\nsky/mood,glad,glum\nsun,4,1\nrain,2,3\n'''\n"
    path.write_text(text + "start = { sky = 'snow' }")
    app.drop(path)
    student.settle()
    assert student.sitting is None and app.window.workspace.banner.isVisible()
    path.write_text(text + "start = { sky = 'rain' }\nuntil = { observe = { mood = 'glum' } }\n[[step]]\nsay = 'So.'")
    app.window.opener.open(str(path))
    student.settle()
    assert app.session.setup.settings.first_start == {"sky": 1} and student.guide.unmet == ["observe"]
    student.go_on()
    assert app.session.setup.prepared.source.evidence == (("mood", "glum"),) and not student.guide.astray


def test_what_is_remembered(qapp, tmp_path):
    (tmp_path / "lessons.json").write_text('{"finished": ["Why sample?", "No such lesson"]}')
    for launch in range(2):
        window = MainWindow(tmp_path)
        lessons = window.lessons
        assert [title for title, entry in lessons.entries.items() if "✓" in entry.text()] == ["Why sample?"]
        assert "Next: One draw" in lessons.welcome.text.text() and lessons.shown.isChecked() != bool(launch)
        (lessons.shown.trigger if launch else lessons.welcome.put_away.click)()
        assert lessons.welcome.isHidden() != bool(launch)
        assert window.close()
        window.deleteLater()
