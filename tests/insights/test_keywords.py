from insights.talk import thread

from unbraid.insights.keywords import Keywords


def test_keywords_leave_out_names_and_what_the_channel_always_says():
    keywords = Keywords()
    for _ in range(20):
        keywords.of(thread("ana: the pottery studio is open"))
    found = keywords.of(thread("ana: the pottery studio kiln is cracked", "bob: ana: which kiln"))
    assert set(found[:2]) == {"kiln", "cracked"}
    assert "ana" not in found
    assert set(Keywords().of(thread("a: プラグインの設定が壊れた"))) == {"プラグイン", "設定"}


def test_keywords_say_what_a_thread_is_about():
    lines = (
        "ana: I'm saying the docker build isn't working, and I've probably tried everything",
        "bob: you're probably saying that nginx isn't actually running",
        "ana: thanks, I tried again and nginx really works",
    )
    found = Keywords().of(thread(*lines))
    assert {"docker", "nginx"} <= set(found)
    assert not {"saying", "isn't", "tried", "probably", "thanks", "actually"} & set(found)


def test_two_forms_of_a_word_are_one_keyword():
    found = Keywords().of(thread("ana: the plugin breaks other plugins in neovim"))
    assert len({"plugin", "plugins"} & set(found)) == 1
