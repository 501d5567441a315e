import json
from dataclasses import replace
from pathlib import Path

import pytest
from readers.exports import fields, json_lines, said

from unbraid.errors import InputError
from unbraid.readers import read
from unbraid.writers import write

CLEAN = 'id,author,content,reply_to\n1,Zoë,"tea, anyone?",\n2,Bo,yes,1\n'


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("id,author,content,reply_to", "ID ,User Name,Message,Reply To"),
        CLEAN.replace(",", ";").replace("tea;", "tea,"),
        CLEAN.replace(",", "\t").replace("tea\t", "tea,").replace('"', ""),
        CLEAN.replace(",", "|").replace("tea|", "tea,"),
        CLEAN.replace(",", ", ").replace("tea, ", "tea,"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n2", "\n\n  \n,,,\n2"),
        CLEAN.replace("yes,1", "yes,1.0").replace('?",', '?",NaN'),
        CLEAN.replace("\n2", "\n\ufeffid,author,content,reply_to\n2"),
        CLEAN.replace("ë", "e\u0308"),
        CLEAN.replace('?",', '?"'),
        "Tea club, spring\nExported,2024-03-14 10:00\n\n" + CLEAN,
        "sep=,\n" + CLEAN,
        f"```csv\n{CLEAN}```\n",
    ],
)
def test_a_saved_table_matches_the_clean_one(chat, warned, content):
    assert fields(chat(content), "id", "speaker", "text", "reply_to", "meta") == [
        ("1", "Zoë", "tea, anyone?", None, {}),
        ("2", "Bo", "yes", "1", {}),
    ]
    assert not warned()


@pytest.mark.parametrize(
    ("value", "time"),
    [
        ("2024-03-14T21:05:00Z", "2024-03-14T21:05:00+00:00"),
        ("2024-03-14 21:05:00 +0530", "2024-03-14T21:05:00+05:30"),
        ("2024-03-14 21:05:00 UTC", "2024-03-14T21:05:00+00:00"),
        ("2024-03-14 9:05 PM", "2024-03-14T21:05:00"),
        ("2024-03-14", "2024-03-14T00:00:00"),
        ("14.03.2024 21:05", "2024-03-14T21:05:00"),
        ("3/14/2024 9:05:00 pm", "2024-03-14T21:05:00"),
        ("2024年3月14日 21:05", "2024-03-14T21:05:00"),
        ("March 14th, 2024 at 9:05 PM", "2024-03-14T21:05:00"),
        ("Thu, 14 Mar 2024 21:05:00 GMT", "2024-03-14T21:05:00+00:00"),
        ("Thu Mar 14 21:05:00 +0000 2024", "2024-03-14T21:05:00+00:00"),
        ("20240314210500", "2024-03-14T21:05:00"),
        ("1710450300", "2024-03-14T21:05:00+00:00"),
        ("1710450300000", "2024-03-14T21:05:00+00:00"),
        ("1710450300000000000", "2024-03-14T21:05:00+00:00"),
        ("45365.878472222", "2024-03-14T21:05:00"),
        ("21:05", "21:05:00"),
    ],
)
def test_spellings_of_a_time(chat, value, time):
    assert fields(chat(f'user,text,time\na,b,"{value}"\n'), "time") == [time]


def test_date_and_time_in_two_columns(chat):
    table = "Date,Time,From,Body\n03/04/2024,10:00,a,x\n03/14/2024,9:05 PM,a,y\n"
    assert fields(chat(table), "time") == ["2024-03-04T10:00:00", "2024-03-14T21:05:00"]


def test_an_unreadable_time_keeps_its_message(chat, warned):
    assert fields(chat("user,text,time\na,b,teatime\n"), "text", "time") == [("b", None)]
    assert "line 2: cannot read the time 'teatime'; kept without a time" in warned()


def test_columns_named_by_flags(chat):
    table = "Wer,Was,text\nana,Tee,extra\n"
    with pytest.raises(InputError, match=r"no speaker column among 'Wer'.*--column speaker=NAME"):
        chat(table)
    with pytest.raises(InputError, match="no column 'Wann'"):
        chat(table, columns={"speaker": "Wer", "time": "Wann"})
    messages = chat(table, columns={"speaker": "wer", "text": "Was"})
    assert fields(messages, "speaker", "text", "meta") == [("ana", "Tee", {"text": "extra"})]


def test_nested_json_fields(chat):
    record = {"author": {"id": 7, "name": "ana"}, "post": {"body": "hi"}}
    (message,) = chat([record], columns={"text": "post.body"})
    assert (message.speaker, message.speaker_id, message.text) == ("ana", "7", "hi")


def test_a_stray_quote_costs_one_row(chat, warned):
    table = 'user,text\na,"never closed\nb,fine\nc,"two\nlines"\nd,too,many\ne,"Hi" she said\n'
    assert said(chat(table)) == [("b", "fine"), ("c", "two\nlines"), ("e", '"Hi" she said')]
    assert "line 2: a quote" in warned()
    assert "line 6: 3 cells" in warned()
    assert "2 broken records in all" in warned()


def test_rows_of_units_and_totals_are_reported(chat, warned):
    assert said(chat("user,text,likes\n,,count\nana,,1\nTotal,,1\n")) == [("ana", "")]
    assert "line 4: the row has no speaker and no text" in warned()


def test_two_spellings_of_an_accent_are_one_person(chat):
    records = ({"speaker": name, "text": name} for name in ("Zoë", "Zoe\u0308"))
    assert fields(chat(json_lines(*records)), "speaker_id", "text")[1] == ("Zoë", "Zoe\u0308")


def test_a_leading_quote_is_kept_in_other_peoples_csv(chat):
    assert said(chat("speaker,text\n'ana,'=1\n")) == [("'ana", "'=1")]


def test_inferred_values_are_not_read_back(chat):
    guess = {
        "reply_to": "0",
        "thread": "0",
        "reply_source": "inferred",
        "thread_source": "inferred",
    }
    extra = {"confidence": 0.4, "addressee": "a", "addressee_id": "a", "addressees": {"a": 0.4}}
    base = {"speaker": "a", "text": "x"}
    records = {**base, "reply_source": "given"}, {**base, **guess, **extra}, {**base, "reply_to": 0}
    names = "reply_to", "reply_source", "thread", "addressee", "meta"
    assert fields(chat(json_lines(*records)), *names) == [
        (None, "given", None, None, {}),
        (None, None, None, None, {}),
        ("0", "given", None, None, {}),
    ]


RECORDS = [{"Author": "ana", "Content": "hi", "items": [1]}, {"Author": "bo", "Content": 42}]


@pytest.mark.parametrize(
    "content",
    [
        json_lines(*RECORDS),
        json.dumps(RECORDS),
        json.dumps({"ok": True, "data": RECORDS}),
        "".join(json.dumps(record, indent=2) for record in RECORDS),
        json.dumps([RECORDS[0], {**RECORDS[1], "id": float("nan")}]),
    ],
)
def test_json_layouts(chat, content):
    assert fields(chat(content), "speaker", "text", "meta") == [
        ("ana", "hi", {"items": [1]}),
        ("bo", "42", {}),
    ]


@pytest.mark.parametrize("opening", ["```json\n", "// the chat\n"])
def test_json_under_a_code_fence_or_a_comment_is_refused_by_name(chat, opening):
    with pytest.raises(InputError, match="opens with a code fence or a comment"):
        chat(opening + json.dumps(RECORDS, indent=1))


def test_broken_json_lines_are_reported_and_counted(chat, warned):
    content = '{"speaker": \n{"speaker": "a", "text": "x"}\n[1]\n{"speaker": "b"}\n'
    assert said(chat(content)) == [("a", "x")]
    for expected in ("line 1: not valid JSON", "line 3: not a JSON", "line 4: no text", "3 broken"):
        assert expected in warned()
    with pytest.raises(InputError, match=r"chat\.dat, line 1: not valid JSON"):
        chat(content, strict=True)


@pytest.mark.parametrize("padding", [0, 140_000])
def test_repairs_leave_strings_alone(chat, padding):
    texts = ['": NaN, right?"', "a, " * (padding // 3) + '": Infinity} // no\n```py', "\\"]
    records = [{"speaker": "a", "text": text, "score": float("nan")} for text in texts]
    assert fields(chat(records), "text") == texts


def test_json_lines_that_begin_with_an_array(chat):
    assert said(chat('[]\n{"speaker": "a", "text": "x"}\n')) == [("a", "x")]


def test_a_first_record_longer_than_the_sample(chat):
    assert len(chat(json_lines({"text": "x" * 300_000, "speaker": "a"}))[0].text) == 300_000


def test_a_syntax_error_in_a_document_names_its_line(chat):
    lines = json.dumps([{"user": "a", "text": "x" * 500}] * 600, indent=1).split("\n")
    lines[2002] = lines[2002].replace(":", ";")
    with pytest.raises(InputError, match="line 2003: not valid JSON"):
        chat("\n".join(lines))
    with pytest.raises(InputError, match="line 100: the JSON is cut short"):
        chat("\n".join(lines[:100]))


@pytest.mark.parametrize(
    "table",
    [
        "user,text,time\na,3,2024-03-04 09:17\nb,2,2024-03-04 09:16\na,1,2024-03-04 09:15\n",
        "user,text,time\na,3,09:17\nb,2,09:16\na,1,09:15\n",
        "id,user,text,reply_to\nc,a,3,b\nb,b,2,a\na,a,1,\n",
        "".join(f"04/03/2024, 09:1{n} - Ana: {n}\n" for n in (3, 2, 1)),
        "".join(f"[09:1{n}] <ana> {n}\n" for n in (3, 2, 1)),
    ],
)
def test_a_table_or_a_log_with_the_newest_first_is_turned_round(chat, warned, table):
    assert fields(chat(table), "text") == ["1", "2", "3"]
    assert "the newest message is first" in warned()


def test_turning_round_keeps_the_given_replies(chat):
    table = (
        "id,user,text,time,reply_to\n9,bo,yes,2024-03-04 09:16,8\n8,ana,tea?,2024-03-04 09:15,\n"
    )
    assert fields(chat(table), "id", "reply_to") == [("8", None), ("9", "8")]


@pytest.mark.parametrize(
    ("column", "values", "field", "right"),
    [
        ("thread_id", "0 0 0", "thread", [None, None, None]),
        ("thread_id", "0 77 77", "thread", [None, "1", "1"]),
        ("thread_id", "-1 -1 1", "thread", [None, None, "2"]),
        ("thread_id", "0 1 0", "thread", ["0", "1", "0"]),
        ("parent_id", "0 0 0", "reply_to", [None, None, None]),
        ("parent_id", "-1 0 0", "reply_to", [None, "0", "0"]),
        ("user_id", "0 0 0", "speaker_id", ["a", "b", "c"]),
        ("user_id", "0 1 0", "speaker_id", ["0", "1", "0"]),
        ("id", "0 0 0", "id", ["0", "1", "2"]),
    ],
)
def test_zero_and_minus_one_can_stand_for_none(chat, warned, column, values, field, right):
    rows = list(zip("abc", map(int, values.split()), strict=True))
    table = f"user,text,{column}\n" + "".join(f"{who},x,{value}\n" for who, value in rows)
    records = json_lines(*({"user": who, "text": "x", column: value} for who, value in rows))
    assert fields(chat(table), field) == fields(chat(records), field) == right
    assert not warned()


@pytest.mark.parametrize(
    ("names", "cells", "chosen", "time"),
    [
        ("date,hour", "2024-03-04 21:38:05,21", {}, "21:38:05"),
        ("date,day,hour,minute", "2024-03-04 21:38:05,4,21,38", {}, "21:38:05"),
        ("date,time", "2024-03-04 21:38:05,evening", {}, "21:38:05"),
        ("date,hour", "2024-03-04 00:00:00,21", {}, "21:00:00"),
        ("date,hour,minute", "2024-03-04,21,7", {}, "21:07:00"),
        ("year,month,day,hour,minute", "2024,March,4,21,7", {}, "21:07:00"),
        ("date,time", "2024-03-04 05:00:00,21:38", {"time": "time"}, "21:38:00"),
        ("date,hour", "2024-03-04,21", {"time": "date"}, "00:00:00"),
    ],
)
def test_a_full_time_stands_unless_a_column_is_named(chat, names, cells, chosen, time):
    messages = chat(f"user,text,{names}\na,x,{cells}\n", columns=chosen, strict=True)
    assert fields(messages, "time") == [f"2024-03-04T{time}"]


@pytest.mark.parametrize("id", ["7.12345E+17", "7,12345E+17", "712345000000000000"])
def test_ids_that_a_spreadsheet_rounded_join_nothing(chat, warned, id):
    table = "id;user_id;user;text;reply_to\n" + "".join(
        f"{id};{id};{who};x;{id}\n" for who in ("ana", "bo", "ana")
    )
    messages = chat(table)
    assert fields(messages, "id", "reply_to") == [("0", None), ("1", None), ("2", None)]
    assert messages[0].speaker_id == messages[2].speaker_id != messages[1].speaker_id
    assert "a spreadsheet has rounded the numbers in 'user_id'" in warned()


def test_a_quotation_mark_in_plain_tsv_is_text(chat):
    table = 'user\ttext\na\t"it broke\nb\twhat\nc\tmy 15"\nd\t"two\nlines"\n'
    assert fields(chat(table), "text") == ['"it broke', "what", 'my 15"', "two\nlines"]


def test_our_own_csv_with_a_column_added(chat):
    table = "label,speaker,text,reply_source,thread_source\nx,a,'+1,,\nx,b,'@a ok,,\n"
    assert fields(chat(table), "text", "meta") == [
        ("+1", {"label": "x"}),
        ("@a ok", {"label": "x"}),
    ]


@pytest.mark.parametrize("date", ["2024-03-04", 45355, 20240304, "4 March 2024"])
@pytest.mark.parametrize("time", [9.15, "0915", "9h15", 0.385416667, "1899-12-30T09:15:00"])
def test_a_date_and_a_time_always_combine(chat, date, time):
    record = {"Sent Date": date, "Sent Time": time, "user": "a", "text": "x"}
    for table in ([record], f"date,time,user,text\n{date},{time},a,x\n"):
        assert fields(chat(table), "time") == ["2024-03-04T09:15:00"]


def test_a_small_number_is_a_clock_if_the_others_are(chat):
    table = "date,time,user,text\n2024-03-04,0.25,a,x\n"
    assert chat(table)[0].time.isoformat() == "2024-03-04T06:00:00"
    assert chat(table + "2024-03-04,9.5,a,x\n")[0].time.isoformat() == "2024-03-04T00:25:00"


def test_our_own_csv_reads_back_with_and_without_thread_confidence(tmp_path):
    def records(path):
        return [message.to_record() for message in read(path)]

    older = Path(__file__).parents[1] / "contract/format-1/linker.csv"
    assert "thread_confidence" not in older.read_text(encoding="utf-8")
    write((replace(m, thread_confidence=0.5) for m in read(older)), newer := tmp_path / "a.csv")
    assert "thread_confidence" in newer.read_text(encoding="utf-8")
    assert records(newer) == records(older) != []
