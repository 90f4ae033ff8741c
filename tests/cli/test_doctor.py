import os

from tests.builder import Transcript


def test_doctor_names_the_places_the_damage_and_the_unknowns(ctxtop, claude_dir, tmp_path):
    t = Transcript(model="glm\x1b[2J")
    t.row("hologram")
    t.reply()
    path = t.write(claude_dir / "projects" / "app")
    path.write_bytes(path.read_bytes() + b"torn\n")
    status, out, _ = ctxtop("doctor", "--dir", claude_dir, "--dir", tmp_path)
    assert status == 0 and "\x1b" not in out
    for expected in (
        f"{claude_dir}: 1 session",
        f"{tmp_path}: 0 sessions",
        "skipped 1 line",
        "hologram: 1",
        "glm",
    ):
        assert expected in out


def test_doctor_reads_only_the_named_clients_sessions_in_a_folder(ctxtop, tmp_path):
    t = Transcript()
    t.reply()
    t.write(tmp_path)
    out = ctxtop("doctor", "--dir", tmp_path, "--client", "codex")[1]
    assert f"{tmp_path}: 0 sessions" in out and "Read 0 of 0" in out


def test_doctor_names_what_the_search_passed_over(ctxtop, tmp_path, monkeypatch):
    t = Transcript()
    t.reply()
    (tmp_path / "wide.jsonl").write_text(t.bytes().decode(), encoding="utf-16")
    (tmp_path / "locked").mkdir()
    scandir = os.scandir

    def refuse(folder):
        if str(folder).endswith("locked"):
            raise PermissionError(13, "Permission denied")
        return scandir(folder)

    monkeypatch.setattr(os, "scandir", refuse)
    passed = ctxtop("doctor", "--dir", tmp_path)[1].partition("Passed over:")[2]
    assert "locked: Permission denied" in passed and "wide.jsonl: cannot be read, or is no" in passed
