import pytest

from taktsight_common.sheets import decode


@pytest.mark.parametrize("sign", "\u2212\u2013\u00b0\u00d8\u20ac\u00e9\u2192\u00a0")
@pytest.mark.parametrize(
    "table", ["t,a\n0,1.5\n1,{}4\n", "job;operation;x\n" + "J{}1;cut;3\n" * 40]
)
def test_utf_8_with_one_unusual_sign_is_not_taken_for_windows_text(table, sign):
    text = table.replace("{}", sign)
    assert decode(text.encode(), "file") == text


@pytest.mark.parametrize(
    ("names", "encoding"),
    [
        *((names, "cp1252") for names in ("Härten;Säge", "pièce;à chaud", "Muñoz;Ø12")),
        *((names, "cp1252") for names in ("Jñ1;ñx", "nñ;º", "Zúñiga;wykañczanie")),
        *((names, "cp1250") for names in ("Cięcie;Piła", "Řezání;Svářečka")),
        ("Резка;Пила", "cp1251"),
        ("切割;车床", "gbk"),
    ],
)
def test_each_windows_code_page_is_told_from_the_others(names, encoding):
    text = "job;operation;resources;duration\n" + "".join(f"J{n};{names};5\n" for n in range(40))
    assert decode(text.encode(encoding), "file") == text
