import json

import pytest
from readers.exports import EXPORTS, fields, json_lines, said

from unbraid.readers import read


def hide(chat, *pairs):
    content = json_lines(*({"speaker": speaker, "text": text} for speaker, text in pairs))
    return fields(chat(content, pseudonymise=True), "text")


@pytest.mark.parametrize("format", EXPORTS)
def test_no_name_is_left(chat, format):
    messages = chat(EXPORTS[format].replace("tea for me", "tea for Björn"), pseudonymise=True)
    output = json.dumps([message.to_record() for message in messages], ensure_ascii=False).lower()
    assert not any(name in output for name in ("ana", "björn", "cyril"))
    assert said(messages)[1:3] == [("anon2", "yes, since noon"), ("anon3", "tea for anon2 too")]


def test_mentions_in_any_script_before_their_owner_speaks(chat):
    text = "@Ana Silva, ask 田中さん and ИВАН, or Ana. A banana for @stranger_9 and @here"
    assert hide(chat, ("bo", text), ("Ana Silva", ""), ("田中", ""), ("Иван", ""))[0] == (
        "@anon2, ask anon3さん and anon4, or anon2. A banana for @someone and @here"
    )


def test_a_name_that_is_a_common_word(chat):
    texts = hide(chat, ("Will", "I will go"), ("me", "will: ask Will, not me"), ("x", "@me ok"))
    assert texts == ["I will go", "anon1: ask anon1, not me", "@anon2 ok"]


def test_system_lines(chat):
    log = """\
[10:00] *** al (~alice@home.example) has joined #tea
[10:01] *** al is now known as zz
[10:02] *** zz sets mode: +b troll!*@bad.example
[10:03] *** zz was kicked by oper (bye)
=== mode/#tea [+vv lurker idler]  by boss
"""
    assert fields(chat(log, pseudonymise=True), "text", "meta") == [
        ("anon1 has joined #tea", {}),
        ("anon1 is now known as anon2", {"new_nick": "anon2"}),
        ("anon2 sets mode: +b ", {}),
        ("anon2 was kicked by someone (bye)", {}),
        ("mode/#tea [+vv someone someone]  by someone", {}),
    ]


def test_people_who_never_speak_and_the_channels_name(chat):
    log = "14/03/2024, 10:00 - Ana added Bo Berg and +44 7700 900123\n14/03/2024, 10:01 - Ana: hi\n"
    messages = chat(log, "Chat with Ana.txt", pseudonymise=True)
    assert fields(messages, "channel", "text")[0] == (
        "Chat with anon1",
        "anon1 added someone and someone",
    )


def test_other_names_from_a_list_of_users(save, tmp_path):
    profile = {"display_name": "annie", "real_name": "Ana Silva"}
    save([{"id": "U1", "name": "asilva", "profile": profile}], "users.json")
    text = "Ana Silva is asilva; hi <@U2|bo>"
    save([{"type": "message", "user": "U1", "ts": "1.0", "text": text}], "tea/2024-03-14.json")
    assert fields(read(tmp_path, pseudonymise=True), "speaker_id", "text", "meta") == [
        ("anon1", "anon1 is anon1; hi @anon2", {"mentions": {"anon2": "anon2"}})
    ]


def test_meta_that_could_hold_a_name_is_dropped(chat):
    meta = {"email": "a@example.org", "phone": 447700900123, "score": 3, "bot": True}
    (message,) = chat(json_lines({"speaker": "ana", "text": "", "meta": meta}), pseudonymise=True)
    assert message.meta == {"score": 3, "bot": True}


def test_stable_when_an_earlier_channel_grows_or_one_is_selected(chat):
    def post(channel, speaker, time):
        return {"channel": channel, "speaker": speaker, "text": "", "time": time}

    old = post("a", "ana", 1), post("b", "bob", 2)
    grown = json_lines(old[0], post("a", "cyril", 3), old[1])
    assert fields(chat(json_lines(*old), pseudonymise=True), "speaker") == ["anon1", "anon2"]
    assert fields(chat(grown, pseudonymise=True), "speaker") == ["anon1", "anon3", "anon2"]
    assert fields(chat(grown, pseudonymise=True, channels="b"), "speaker") == ["anon2"]


@pytest.mark.parametrize(
    ("text", "hidden"),
    [
        ("thanks@José Garcíafor that", "thanks@anon1for that"),
        ("JoseGarcia, jose garcia, JOSE_GARCIA", "anon1, anon1, anon1"),
        ("Jose\u0301 or garcia", "anon1 or anon1"),
        (
            "/home/garcia/x jgarcia@a.example jose.garcia@a.example",
            "/home/anon1/x someone someone",
        ),
        ("ask <m.o'voss+x@mail.a-b.example>.", "ask <someone>."),
        ("連絡はvoss@a.exampleまで", "連絡はsomeoneまで"),
        ("npm i left-pad@1.3.0", None),
        ("hiOrla orla99 Mueller Muller", "hianon2 anon299 anon3 anon3"),
        ("Orlando is not a name here, nor is or la", None),
        ("@Mira Voss and @Jan van Dijk, @Cy I agree", "@someone and @someone, @someone I agree"),
        ("Don't ask don", "Don't ask anon4"),
        ("@José Voss Can you?", "@anon1 Can you?"),
    ],
)
def test_a_name_however_it_is_written(chat, text, hidden):
    people = ("José García", ""), ("orla", ""), ("Müller", ""), ("Don Li", "")
    assert hide(chat, *people, ("orla", text))[-1] == (hidden or text)


def test_nicks_that_differ_only_in_their_marks(chat):
    assert hide(chat, ("bob", ""), ("bob_", "bob_ is not bob"))[1] == "anon2 is not anon1"


def test_names_in_ids_and_topics(chat):
    meta = {"topic": "Ana's tea", "permalink": "https://a", "attachments": ["ana.png"]}
    first = {"id": "ana_silva-1", "speaker": "Ana Silva", "text": "", "meta": meta}
    second = {"id": "silva-1", "reply_to": "ana_silva-1", "speaker": "bo", "text": ""}
    assert fields(chat(json_lines(first, second), pseudonymise=True), "id", "reply_to", "meta") == [
        ("anon1-1", None, {"topic": "anon1's tea", "attachments": ["file"]}),
        ("anon1-1~2", "anon1-1", {}),
    ]


def test_names_in_notices_of_any_language(chat):
    lines = [
        "Ana hat Bernd Müller hinzugefügt",
        "Carl is now an admin",
        "Your security code with Dora Lee changed. Tap to learn more.",
        "林小雨添加了周大海",
        "Ana: ask dora lee",
    ]
    log = "".join(f"13/03/2024, 09:15 - {line}\n" for line in lines)
    assert fields(chat(log, pseudonymise=True), "text") == [
        "anon1 hat someone hinzugefügt",
        "someone is now an admin",
        "Your security code with someone changed. Tap to learn more.",
        "someone",
        "ask someone",
    ]


def test_a_long_notice_is_searched_only_at_its_start(chat):
    # With no bound, this took the square of its length: hours.
    log = f"[10:00] <a> hi\n[10:01] *** a has quit {'mode-' * 100_000}\n"
    assert chat(log, pseudonymise=True)[1].text == f"anon1 has quit {'mode-' * 100_000}"


@pytest.mark.parametrize(
    "number",
    [
        *("+44 7700 900123", "07700900456", "447700900456", "(555) 010-0199", "555-0100"),
        *("+1 (555) 010-0199", "06.39.98.01.02", "030/23125000", "０９０-0000-0000", "81234567"),
    ],
)
def test_no_telephone_number_is_left(chat, number):
    texts = hide(chat, ("ana", f"ring {number} 5pm"), ("ana", f"電話{number}です"))
    assert texts == ["ring someone 5pm", "電話someoneです"]


def test_other_numbers_stay(chat):
    text = "on 2024-03-14 10:30 (14.03.2024), 2019-2020, 3.14159265, 10.0.0.12, bug 1234567"
    assert hide(chat, ("ana", text)) == [text]


def test_a_telephone_number_in_a_channels_name(chat):
    messages = chat("14/03/2024, 10:00 - Ana: hi\n", "Chat with +1 555 0100.txt", pseudonymise=True)
    assert messages[0].channel == "Chat with someone"


@pytest.mark.parametrize(
    ("name", "text", "hidden"),
    [
        ("Олег Смирнов", "скажи Олегу Смирнову и олега", "скажи anon1 anon1 и anon1"),
        ("Мария Белая", "у Марии, с Марией", "у anon1, с anon1"),
        ("Anna Kowalska", "dla Anny Kowalskiej", "dla anon1 anon1"),
        ("Γιώργος", "του Γιώργου", "του anon1"),
        ("Laura", "kerro Lauralle", "kerro anon1"),
        ("Sam", "Same here, the same. Sams Tee", "Same here, the same. anon1 Tee"),
        ("山田花子", "山田さんと花子ちゃん", "anon1さんとanon1ちゃん"),
        ("周大海", "周老师和大海，下周见", "anon1老师和anon1，下周见"),
        ("김민수", "민수야, 김 선생님", "anon1야, anon1 선생님"),
        ("أحمد", "قل لأحمد", "قل لanon1"),
    ],
)
def test_a_name_that_grammar_has_changed(chat, name, text, hidden):
    assert hide(chat, (name, text)) == [hidden]
