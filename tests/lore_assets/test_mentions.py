import pytest

from lore_assets.mentions import NameFinder
from lore_assets.store import curating

NAMES = ["Duke of York", "York", "Will", "well", "Sea Cat", "Dr Ash", "Envoy. Orr"]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("The Duke of York left York.", ["Duke of York", "York"]),
        ("Yorkshire will do very well.", []),
        ("Will’s bucket fell down the old well.", ["Will", "well"]),
        ("The Sea-Cat saw the sea, Cat.", ["Sea Cat"]),
        ("They put to Sea. Cat stayed with Dr. Ash and Envoy. Orr.", ["Dr Ash", "Envoy. Orr"]),
    ],
)
def test_mentions(text, found):
    assert [NAMES[mention.owner] for mention in NameFinder([name] for name in NAMES).find(text)] == found


def test_a_prompt_needs_no_capitals():
    assert NameFinder([["York"]], casual=True).find("off to york")


@pytest.mark.parametrize(
    ("name", "mentioning", "other"),
    [
        (
            "민수",
            ["민수는 새벽에 항구에 도착했다.", "노인이 민수에게 열쇠를 건넸다.", "파도가 민수를 덮쳤다."],
            "주민수가 늘었다.",
        ),
        ("林小满", ["天还没亮，林小满就到了渡口。"], "小船满了。"),
        ("アン", ["アンは港へ行った。"], "アンナは来なかった。"),
        ("สมชาย", ["วันนี้สมชายไปตลาด"], "สมหญิงอยู่บ้าน"),
        ("ليلى", ["جاء علي وليلى.", "قالت ليلى"], "جاء علي."),
        ("דוד", ["היא כתבה לדוד."], "הדודה באה."),
        ("सीता", ["सीता ने दीप जलाया।"], "गीता आई।"),
        ("Анна", ["Анна пришла.", "Он ждал Анну.", "Письмо от Анны."], "Анналы молчат."),
        ("Νίκος", ["Ο Νίκος ήρθε.", "Το σπίτι του Νίκου."], "Η Νικολέτα ήρθε."),
        ("Zoë", ["ZOË!", "他对Zoë说。"], "Zoëtrope"),
        ("Will", ["Will ran."], "Will you come?"),
    ],
)
def test_a_name_in_any_script_cites_its_lines(desk, name, mentioning, other):
    *story, _ = desk.write(*mentioning, other)
    entry = desk.do(curating.create, "default", {"entity_name": name, "entity_type": "character"})
    assert entry.source_lines == [line.id for line in story]
