"""Undoing what hides words from a model. Training and scoring both go through `clean`."""

import html
import re
import unicodedata

LINK = re.compile(
    r"(?:https?://|www\.|tg://)\S*"
    r"|(?<![\w.-])[a-z0-9-]{1,63}(?:\.[a-z0-9-]{1,63}){0,4}\.(?:[a-z]{2,6}/\S*|(?:com|org|net)\b)"
    r"|\[URL\]",
    re.IGNORECASE,
)
_MENTION = re.compile(r"(?:\bRT )?(?<![\w*#$%!])@\w+:?|\[USER\]")
_HASHTAG = re.compile(r"(?<!\w)#(\w+)")
_HUMP = re.compile(r"(?<=[a-zà-ÿ])(?=[A-Z])|_")
# Soft hyphens, zero-width and direction marks, fillers, variation selectors, skin tones, tags, controls, and the
# accents that are left over after composition, such as strike-throughs.
_INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\u0300-\u036f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    "\u2060-\u206f\u20d0-\u20ff\u2800\ufe00-\ufe0f\ufeff\ufff9-\ufffd\U0001f3fb-\U0001f3ff\U000e0000-\U000e0fff]"
)
_PLAIN = str.maketrans("ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘʀꜱᴛᴜᴠᴡʏᴢɡ‘’“”„", 'abcdefghijklmnoprstuvwyzg\'\'"""')
_CYRILLIC, _LATIN = "аеіјкорсѕухԁһАВЕІЈКМНОРСЅТУХ", "aeijkopcsyxdhABEIJKMHOPCSTYX"
_TO_LATIN = str.maketrans(_CYRILLIC + "αεικνορτυΑΒΕΖΗΙΚΜΝΟΡΤΥΧ", _LATIN + "aeikvoptuABEZHIKMNOPTYX")
_TO_CYRILLIC = str.maketrans(_LATIN, _CYRILLIC)
_HAS_LATIN, _HAS_LOOK_ALIKE = re.compile("[A-Za-z]"), re.compile("[\u0370-\u052f]")
_WORD = re.compile(r"[^\W\d_]+")
_LEET = re.compile(r"(?<=[A-Za-z])[0134@$]{1,2}(?=[A-Za-z])|(?<!\w)[01](?=[a-z]{1,3}[013]{1,2}[a-z])")
_FROM_LEET = str.maketrans("0134@$", "oieaas")
_SPELLED_OUT = re.compile(r"(?<![\w'])[^\W\d_]([ .*_-])(?:[^\W\d_]\1){2,}[^\W\d_](?![\w'])")
_STRETCHED = re.compile(r"([^\d\s])\1{3,}|([^\w\s])\2{2}", re.IGNORECASE)
_SPACE = re.compile(r"\s+")


def clean(text: str) -> str:
    """The text as a reader takes it, without links and mentions. Emoji and capitals stay."""
    text = unicodedata.normalize("NFKC", html.unescape(text))
    text = _INVISIBLE.sub("", text).translate(_PLAIN)
    text = _MENTION.sub(" ", LINK.sub(" ", text))
    text = _HASHTAG.sub(lambda tag: _HUMP.sub(" ", tag[1]), text)
    text = _SPELLED_OUT.sub(lambda word: word[0].replace(word[1], ""), text)
    if _HAS_LOOK_ALIKE.search(text):
        text = _WORD.sub(_one_script, text)
    text = _LEET.sub(lambda digits: digits[0].translate(_FROM_LEET), text)
    text = _STRETCHED.sub(lambda run: run[0][:2], text)
    return _SPACE.sub(lambda space: "\n" if "\n" in space[0] else " ", text).strip()


def _one_script(match: re.Match[str]) -> str:
    word = match[0]
    if not (_HAS_LATIN.search(word) and _HAS_LOOK_ALIKE.search(word)):
        return word
    latin = word.translate(_TO_LATIN)
    return word.translate(_TO_CYRILLIC) if _HAS_LOOK_ALIKE.search(latin) else latin


def has_content(text: str) -> bool:
    """Whether there is a letter or an emoji to judge."""
    return any(char.isalpha() or unicodedata.category(char) == "So" for char in text)
