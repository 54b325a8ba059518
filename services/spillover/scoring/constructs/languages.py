"""The default constructs' words in each language."""

from collections.abc import Mapping
from typing import NamedTuple


class Language(NamedTuple):
    """Words, separated by spaces."""

    markers: str
    """Frequent here and rare in the other languages."""
    political: str
    hate: str
    """Forms of the word itself. As in `political`, the first is the one that the paper's recipe would take."""
    hostile: str
    """Disgust, name-calling and cursing, whatever their target: no slur, and no party's or group's name."""


LANGUAGES = {
    "en": Language(
        "the and that with you",
        "political politics politicians",
        "hate hateful hatred",
        "disgusting vile pathetic scum idiot stupid moron fool liar "
        "hypocrite coward ignorant disgrace garbage asshole shit fuck",
    ),
    "nl": Language(
        "het een van niet ik",
        "politiek politieke politici",
        "haat haten hatelijk",
        "walgelijk smerig zielig tuig idioot dom debiel sukkel leugenaar "
        "hypocriet lafaard achterlijk schande klootzak kut",
    ),
    "de": Language(
        "und der nicht ist ich",
        "politisch politische politik politiker",
        "hass hassen hasse",
        "ekelhaft widerlich erbärmlich abschaum idiot dumm trottel lügner heuchler "
        "feigling schande dreck arschloch scheiße",
    ),
    "fr": Language(
        "les et est pas pour",
        "politique politiques politiciens",
        "haine haineux déteste",
        "dégueulasse ignoble minable ordure idiot stupide abruti crétin menteur hypocrite lâche honte connard merde",
    ),
    "es": Language(
        "el y los las pero",
        "político política políticos",
        "odio odiar odian",
        "asqueroso miserable patético escoria idiota estúpido imbécil tonto mentiroso "
        "hipócrita cobarde ignorante basura cabrón mierda",
    ),
    "pt": Language(
        "não em uma é você",
        "político política políticos",
        "ódio odeio odiar",
        "nojento canalha patético escória idiota burro imbecil otário mentiroso "
        "hipócrita covarde ignorante lixo babaca merda",
    ),
    "it": Language(
        "di che è della sono",
        "politico politica politici",
        "odio odiare odiano",
        "schifoso vigliacco patetico feccia idiota stupido imbecille bugiardo ipocrita "
        "ignorante vergogna stronzo merda",
    ),
    "pl": Language(
        "się że jest w jak",
        "polityczny polityczne polityka polityki politycy",
        "nienawiść nienawiści nienawidzę",
        "obrzydliwe podły żałosne szumowiny idiota głupi debil kretyn kłamca hipokryta tchórz hańba dupek gówno kurwa",
    ),
    "ru": Language(
        "и что это как в",
        "политический политические политика политики",
        "ненависть ненависти ненавижу",
        "мерзкий подлый жалкий мразь идиот тупой дебил дурак лжец лицемер трус позор мудак говно сука",
    ),
}


def commonest(counts: Mapping[str, int]) -> str | None:
    """The language that most of a corpus with these word counts is in, if it uses any of them."""
    uses = {code: sum(counts.get(word, 0) for word in words.markers.split()) for code, words in LANGUAGES.items()}
    return max(uses, key=uses.__getitem__) if any(uses.values()) else None
