import errno
import gzip
import os
import stat

import pytest

from mlinfra.errors import InputError
from mlinfra.inputs.textfiles import read_json, read_text, read_toml, write_whole

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "given.txt"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_usual_way_to_save_gives_the_same_text(saved, encoding, newline):
    text = "name = café\nsize = 814 mm²\n"
    assert read_text(saved(text.replace("\n", newline).encode(encoding)), limit=1000) == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize(
    "text",
    ["name\n" + "Ada Lovelace\n" * 20 + "\x1a", "Ada\n" * 60_000 + "Zoë"],
    ids=["DOS", "late"],
)
def test_one_odd_character_does_not_change_how_a_file_is_read(saved, text, encoding):
    assert read_text(saved(text.encode(encoding)), limit=1e6) == text


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1252", "José Núñez\nRenée O’Brien\nZoë Müller"),
        ("cp1252", "Zoë Ng,1\nJosé Ruiz,2"),
        ("cp1252", "Ana Núñez,0\nRenée O’Brien,1\nÅsa Öberg,2"),
        ("cp1251", "Иван Пeтров,ivan\nМария Соколова,maria"),  # One e was typed in Latin.
        ("cp1251", "Иван Петров\nМария Соколова\nОльга Кузнецова"),
        ("cp1253", "Γιώργος Παπαδόπουλος\nΜαρία Νικολάου\nΕλένη Γεωργίου"),
        ("cp1252", "Kristín Guðmundsdóttir\nSigurður Þórðarson"),
        ("gb18030", "王伟\n李娜\n张敏\n刘洋\n陈静"),
        ("cp932", "佐藤 さくら\n鈴木 ひろし\n高橋 健太"),
        ("cp949", "김민준\n이서연\n박지훈"),
    ],
)
def test_a_roster_saved_by_excel_in_another_language_keeps_its_names(saved, encoding, names):
    text = f"name\n{names}\n"
    assert read_text(saved(text.encode(encoding)), limit=1000) == text


def test_one_accent_in_an_english_roster_is_not_read_as_cyrillic(saved):
    names = ["Guyot, René", "Harris, James", "Juarez, Leslie", "Watkins, Stephen", "Ramirez, Jo"]
    rows = [f'"{name}",{1000 + number},A\n' for number, name in enumerate(names)]
    text = "Student,ID,Section\n" + "".join(rows)
    assert read_text(saved(text.encode("cp1252")), limit=1000) == text


@pytest.mark.parametrize(
    "text",
    [
        '{"a": [1], "b": "//,]"}',
        '{"a": [1,], "b": "//,]",\n}',
        '// mine\n{"a": [1], /* x */ "b": "//,]", # y\n}',
        '```json\n{"a": [1], "b": "//,]"}\n```\n',
        '{"a": [1], "a": [1], "b": "//,]"}',
    ],
)
def test_json_as_people_edit_it(saved, text):
    assert read_json(saved(text), limit=1000) == {"a": [1], "b": "//,]"}


def test_a_compressed_file_is_read(saved):
    assert read_json(saved(gzip.compress('{"a": "é"}'.encode())), limit=1000) == {"a": "é"}


def test_toml_values_may_lack_their_quotes(saved):
    text = '```toml\na = 80 GB # mine\nb = 8\nc = "x # y"\nd = “z”\n```'
    assert read_toml(saved(text), limit=1000) == {"a": "80 GB", "b": 8, "c": "x # y", "d": "z"}


@pytest.mark.parametrize("space", ["\xa0", "\u202f", "\u3000"])
def test_toml_may_have_the_spaces_of_a_web_page(saved, space):
    text = f'[accelerator]\nname ={space} "My GPU"\n{space}year{space}= 2023\ntdp ={space}700 W\n'
    wanted = {"name": "My GPU", "year": 2023, "tdp": "700 W"}
    assert read_toml(saved(text), limit=1000) == {"accelerator": wanted}


@pytest.mark.parametrize(
    ("read", "content", "words"),
    [
        (read_text, b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "binary"),
        (read_text, "x" * 100_001, "limit of 100 kB"),
        (read_text, gzip.compress(b"x" * 100_001, mtime=0), "limit of 100 kB"),
        (read_text, gzip.compress(b"text", mtime=0)[:-9], "cut short"),
        (read_text, b"\x1f\x8b and then no gzip", "damaged"),
        (read_json, "version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "git lfs pull"),
        (read_json, "\n<!-- x -->\n<!DOCTYPE html><html>", "web page"),
        (read_json, " \n", "empty"),
        (read_json, '{"a": 1,\n"b', "cut short"),
        (read_json, '{"a": 1\n"b": 2}', "line 2"),
        (read_json, '{"a": 1, "a": 2}', "'a' is given twice"),
        (read_json, "[" * 33 + "]" * 33, "limit of 32 levels"),
        (read_json, "[" * 99_000, "limit of 32 levels"),
        (read_json, "9" * 9000, "digits"),
        (read_toml, "a = " + "[" * 9000, "limit of 32 levels"),
        (read_toml, "a." * 40_000 + "a = 1", "limit of 32 levels"),
        (read_toml, "a = 1\ntdp: 700 W\n", "'tdp: 700 W'.*key ="),
        (read_toml, 'a =\xa0 "x"\nb: 1\nc = "y"\n', "'b: 1'.*line 2"),
        (read_toml, "a = 1\na = 2\n", "once"),
        (read_toml, r'a = "C:\Users"', "single quotes"),
        (read_toml, '{"a": 1}', "JSON, not TOML"),
    ],
    ids=lambda value: repr(value)[:20] if isinstance(value, str | bytes) else None,
)
def test_a_file_that_cannot_be_read_gets_one_line(saved, read, content, words):
    with pytest.raises(InputError, match=f"given.txt: .*{words}") as raised:
        read(saved(content), limit=100_000)
    assert "\n" not in str(raised.value)


def test_nesting_up_to_the_limit_is_read(saved):
    assert str(read_json(saved("[" * 32 + "]" * 32), limit=100)).count("[") == 32


def test_a_missing_file_and_a_folder_are_told_apart(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_text(tmp_path / "x", limit=1)
    with pytest.raises(InputError, match="not a file"):
        read_text(tmp_path, limit=1)


posix_only = pytest.mark.skipif(os.name == "nt", reason="Windows has other permissions")


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@posix_only
@pytest.mark.parametrize("before", [0o600, 0o640, 0o755])
def test_a_rewritten_file_keeps_its_mode(saved, before):
    path = saved("old")
    path.chmod(before)
    write_whole(path, "new")
    assert (path.read_text(), mode(path)) == ("new", before)


@posix_only
def test_a_new_file_has_the_usual_mode_unless_it_is_private(saved, tmp_path):
    write_whole(tmp_path / "new/public", "text")
    write_whole(tmp_path / "new/key", "text", private=True)
    assert mode(tmp_path / "new/public") == mode(saved("written by open()"))
    assert mode(tmp_path / "new/key") == 0o600

    write_whole(tmp_path / "new/public", "text", private=True)
    assert mode(tmp_path / "new/public") == 0o600


@posix_only
def test_a_symbolic_link_is_written_through(saved, tmp_path):
    target = saved("old")
    link = tmp_path / "link"
    link.symlink_to(target.name)
    write_whole(link, "new")
    assert link.is_symlink()
    assert target.read_text() == "new"


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS, errno.EACCES])
def test_a_disk_that_refuses_is_named_and_the_old_file_stays(saved, monkeypatch, code):
    def refuse(descriptor):
        raise OSError(code, os.strerror(code))

    path = saved("old")
    monkeypatch.setattr(os, "fsync", refuse)
    with pytest.raises(InputError, match=f"given.txt.*{os.strerror(code)}") as raised:
        write_whole(path, "new")
    assert isinstance(raised.value, OSError)
    assert "Errno" not in str(raised.value)
    assert path.read_text() == "old"
    assert list(path.parent.iterdir()) == [path]


def test_a_folder_is_not_replaced(tmp_path):
    with pytest.raises(InputError, match="folder"):
        write_whole(tmp_path, "text")


def test_the_next_write_removes_what_a_killed_one_left(tmp_path):
    (tmp_path / ".grades.csv.partial").write_text("half")
    write_whole(tmp_path / "grades.csv", "whole")
    assert list(tmp_path.iterdir()) == [tmp_path / "grades.csv"]
