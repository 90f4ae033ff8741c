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
