import json

import pytest
from readers.exports import fields, telegram_page

from unbraid.readers import read


def post(id, **more):
    record = {"id": id, "type": "message", "date": "2024-03-14T10:00:00"}
    return {**record, "from": "Ana Silva", "from_id": "user1", **more}


def export(*messages, name="Tea", id=5):
    return {"name": name, "type": "private_supergroup", "id": id, "messages": messages}


def test_text_is_a_string_a_list_or_absent(chat):
    pieces = ["hi ", {"type": "mention_name", "text": "Annie", "user_id": 1}, {"text": "!"}]
    messages = chat(export(post(1, text="a"), post(2, text=pieces), post(3, photo="cup.jpg")))
    assert fields(messages, "text") == ["a", "hi @Ana Silva!", ""]
    assert messages[2].meta["attachments"] == ["cup.jpg"]


def test_services_and_deleted_users(chat):
    service = {"id": 1, "type": "service", "actor": "Bo", "actor_id": "user2", "text": ""}
    messages = chat(
        export(
            {**service, "action": "invite_members", "members": ["Cy", None]},
            post(2, **{"from": None, "from_id": "user7", "text": "x"}),
        )
    )
    assert fields(messages, "speaker", "speaker_id", "kind", "text") == [
        ("Bo", "user2", "system", "Bo invite members: Cy"),
        ("", "user7", "message", "x"),
    ]


def test_a_topic_or_another_chat_is_not_a_parent(chat):
    messages = chat(
        export(
            {"id": 1, "type": "service", "action": "topic_created", "title": "Kettles"},
            post(2, reply_to_message_id=1),
            post(3, reply_to_message_id=2),
            post(4, reply_to_message_id=2, reply_to_peer_id="channel9"),
        )
    )
    assert fields(messages, "reply_to") == [None, None, "2", None]
    assert [message.meta.get("topic") for message in messages] == ["Kettles"] * 3 + [None]


@pytest.mark.parametrize("sort_keys", [False, True])
def test_a_whole_account(chat, sort_keys):
    account = {
        "about": "Your data from Telegram.",
        "contacts": {"list": [{"first_name": "x" * 200}] * 1000},
        "chats": {"list": [export(name="None"), export(post(1)), export(post(1), id=6)]},
        "left_chats": {"list": [export(post(1), name="Jam", id=7)]},
    }
    messages = chat(json.dumps(account, sort_keys=sort_keys))
    assert fields(messages, "channel", "id") == [("Tea", "1"), ("Tea~2", "1"), ("Jam", "1")]


def test_invalid_escapes(chat):
    content = json.dumps(export(post(1, text="TEXT"))).replace("TEXT", r"a\x0Cb \\x0C \ud83d.")
    assert fields(chat(content), "text") == ["a\fb \\x0C \ufffd."]


def test_the_offset_comes_from_the_two_dates(chat):
    (message,) = chat(export(post(1, date_unixtime="1710403200")))
    assert message.time.isoformat() == "2024-03-14T10:00:00+02:00"


def topics(messages):
    return [(message.meta.get("topic"), message.reply_to) for message in messages]


def test_a_reply_has_its_parents_topic(chat):
    roots = [
        {"id": id, "type": "service", "action": "topic_created", "title": "Tea"} for id in (2, 3)
    ]
    replies = [post(id, reply_to_message_id=parent) for id, parent in ((4, 2), (5, 3), (6, 5))]
    assert topics(chat(export(*roots, *replies, post(7))))[2:] == [
        ("Tea", None),
        ("Tea~2", None),
        ("Tea~2", "5"),
        (None, None),
    ]


def test_topics_whose_roots_are_before_the_export(chat, warned):
    links = (4, 2), (5, 3), (6, 2), (7, 3), (8, 7)
    messages = chat(export(*(post(id, reply_to_message_id=parent) for id, parent in links)))
    assert topics(messages) == [("2", None), ("3", None), ("2", None), ("3", None), ("3", "7")]
    assert "taken for topics" in warned()


def test_a_reply_to_a_deleted_message_is_no_topic(chat):
    messages = chat(export(post(4, reply_to_message_id=2), post(5), post(6)))
    assert topics(messages) == [(None, None)] * 3


def test_polls_links_lists_and_rich_messages(chat):
    link = {"type": "text_link", "text": "the rota", "href": "https://a.example"}
    runs = [{"type": "plain", "text": "Boil "}, {"type": "bold", "text": {"text": "first"}}]
    messages = chat(
        export(
            post(1, poll={"question": "Tea?", "answers": [{"text": "yes"}]}),
            post(2, text=["see ", link]),
            post(3, todo_list={"title": "Today", "answers": [{"text": "descale"}]}),
            post(4, rich_message={"blocks": [{"text": {"text": runs}}, {"text": "Pour."}]}),
            post(5, file="(File not included.)", file_name="rota.pdf"),
            {"id": 6, "type": "unsupported"},
        )
    )
    assert fields(messages, "text")[:4] == [
        "Tea?\nyes",
        "see the rota (https://a.example)",
        "Today\ndescale",
        "Boil first\nPour.",
    ]
    assert (messages[4].meta["attachments"], messages[5].kind) == (["rota.pdf"], "system")


def test_the_way_back_and_what_became_of_a_message(chat):
    liked = [{"type": "emoji", "emoji": "👍", "count": 2}]
    new, old = chat(export(post(1, edited="2024", reactions=liked), post(2, edited="1970-01-01")))
    way_back = {"channel_id": "5", "permalink": "https://t.me/c/5/1"}
    assert new.meta == {"reactions": {"👍": 2}, "edited": "2024", **way_back}
    assert "edited" not in old.meta


def test_the_same_chat_as_json_and_html(chat, save, tmp_path, warned):
    def text(html):
        return f'<div class="text">\n{html}\n</div>'

    def at(id, **more):
        return post(id, date=f"2024-03-04T10:0{id}:00", date_unixtime=1709539200 + 60 * id, **more)

    pieces = ["a  & b\n", {"type": "text_link", "text": "c", "href": "https://a.example"}]
    records = [
        at(1, text=pieces),
        at(2, text=[{"type": "bold", "text": "old"}], forwarded_from="Cy"),
        at(3, text=[{"type": "mention", "text": "@ana"}], reply_to_message_id=1, **{"from": "Bo"}),
        at(4, poll={"question": "Tea?", "answers": [{"text": "yes"}]}, **{"from": "Bo"}),
    ]
    origin = '<div class="from_name">\nCy<span class="date details"> 01.01.2020</span>\n</div>'
    reply = '<div class="reply_to details">To <a href="a.html#go_to_message1">this</a></div>'
    poll = '<div class="question">Tea?</div><div class="answer">- yes <span>1 vote</span></div>'
    first = telegram_page(
        (-1, "", "4 March 2024"),
        (1, "Ana Silva", text('a  &amp; b<br><a href="https://a.example">c</a>')),
        (2, None, f'<div class="forwarded body">{origin}{text("<strong>old</strong>")}</div>'),
    )
    second = telegram_page(
        (3, "Bo via @gif", reply + text('<a href="https://t.me/ana">@ana</a>')),
        (4, None, f'<div class="media_wrap clearfix">{poll}</div>'),
    )
    save(first, "html/messages2.html"), save(second, "html/messages10.html")
    names = "channel", "id", "speaker", "time", "text", "reply_to"
    messages = list(read(tmp_path / "html"))
    assert fields(messages, *names) == fields(chat(export(*records)), *names)
    assert messages[1].meta == {"forwarded_from": "Cy"}
    assert not warned()


def test_topics_files_and_reactions_in_html(chat):
    more = (
        '<div class="reply_to details"><a href="#go_to_message1">this</a></div>'
        '<div class="media_wrap"><a href="photos/a.jpg"><img></a></div><span class="reactions">'
        '<span class="reaction"><span class="emoji">👍</span><span class="count">4</span>'
        "</span></span>"
    )
    page = telegram_page((1, "", "Ana created topic &laquo;Jam&raquo;"), (2, "Ana", more))
    notice, photo = chat(page.replace(" UTC+02:00", ""))
    assert (notice.kind, photo.text, photo.time.isoformat()) == (
        "system",
        "",
        "2024-03-04T10:02:00",
    )
    assert photo.meta == {"attachments": ["photos/a.jpg"], "reactions": {"👍": 4}, "topic": "Jam"}


def test_html_states_the_winters_offset_in_summer(chat):
    page = telegram_page((1, "Ana", "")).replace("04.03.", "04.07.")
    assert fields(chat(page, timezone="Europe/Athens"), "time") == ["2024-07-04T10:01:00+03:00"]
    assert fields(chat(page, timezone="Europe/London"), "time") == ["2024-07-04T09:01:00+01:00"]


def test_a_rich_message_keeps_links_mentions_formulas_and_files(chat):
    def plain(text):
        return {"type": "plain", "text": text}

    runs = [
        {"type": "mention_name", "user_id": "9", "text": plain("Cy")},
        plain(" see "),
        {"type": "text_link", "href": "https://a.example", "text": plain("this")},
        {"type": "math", "source": " x^2"},
    ]
    caption = {"text": plain("A cup"), "credit": {"type": "empty"}}
    blocks = [
        {"type": "list", "items": [{"content": "text", "text": {"type": "concat", "text": runs}}]},
        {"type": "details", "title": plain("More"), "blocks": [{"type": "math", "formula": "y"}]},
        {"type": "photo", "photo": "photos/a.jpg", "caption": caption},
    ]
    (message,) = chat(export(post(1, text="", rich_message={"blocks": blocks})))
    assert message.text == "@Cy see this (https://a.example) x^2\nMore\ny\nA cup"
    assert message.meta["mentions"] == {"user9": "Cy"}
    assert message.meta["attachments"] == ["photos/a.jpg"]


def test_a_pin_refers_to_its_message(chat):
    pin = {"id": 2, "type": "service", "action": "pin_message", "message_id": 1}
    _, notice = chat(export(post(1), pin))
    assert (notice.reply_to, notice.meta["refers_to"]) == (None, "1")


def test_pseudonyms_keep_that_a_message_was_edited(chat):
    (message,) = chat(export(post(1, edited="2024-03-14T10:05:00")), pseudonymise=True)
    assert message.meta["edited"] is True


def test_many_answers_to_a_message_before_the_export_are_no_topic(chat):
    answers = [post(id, reply_to_message_id=2, from_id=f"user{id}") for id in range(10, 15)]
    assert topics(chat(export(*answers))) == [(None, None)] * 5


def test_only_a_supergroup_has_topics(chat):
    group = export(*(post(id, reply_to_message_id=2) for id in range(10, 15)))
    assert topics(chat(group)) == [("2", None)] * 5
    assert topics(chat(group | {"type": "private_group"})) == [(None, None)] * 5


def test_a_reply_to_a_deleted_message_in_a_forum_is_no_topic(chat):
    root = {"id": 1, "type": "service", "action": "topic_created", "title": "Tea"}
    assert topics(chat(export(root, post(5, reply_to_message_id=3))))[1] == (None, None)


def test_a_table_in_the_text_is_kept_and_a_bots_buttons_are_not(chat):
    table = "<table><tr><td>{}</td><td>{}</td></tr></table>"
    html = f'<div class="text">stock{table.format("tea", 3)}</div>{table.format("Yes", "No")}'
    assert fields(chat(telegram_page((1, "Ana", html))), "text") == ["stock\ntea 3"]
