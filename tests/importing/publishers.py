"""Invented figures in the layouts in which statistical offices hand out their tables."""

import csv
import io
from dataclasses import dataclass, field
from itertools import product

import numpy as np

PLACES = ["Arvon", "Belmark", "Corvia", "Dunland", "Estora", "Farrow", "Galdor", "Hestia", "Ilmar"]
SERIES = ["Output", "Schooling", "Life span"]
YEARS = [2021, 2022]

_NOISE = np.random.default_rng(0).normal(0, 0.4, (len(PLACES), len(SERIES), len(YEARS)))
VALUES = ((np.arange(9, 0, -1)[:, None, None] + _NOISE) * 3 + [[40], [10], [60]]).round(1)


@dataclass(frozen=True)
class Download:
    """A file, and the names under which `PLACES` and `SERIES` are to be ranked in `years`."""

    text: str
    series: list[str] = field(default_factory=SERIES.copy)
    places: list[str] = field(default_factory=PLACES.copy)
    years: list[int] = field(default_factory=YEARS.copy)
    options: tuple[str, ...] = ()
    encoding: str = "utf-8"


def text(rows, separator=","):
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator).writerows(rows)
    return stream.getvalue()


def areas(whole):
    """Each area's number, name and values by series and year, after those of them all."""
    return [
        (0, whole, VALUES.mean(axis=0).round(1)),
        *zip(range(1, 10), PLACES, VALUES, strict=True),
    ]


def cells(whole):
    """The same, one value at a time."""
    each = product(areas(whole), enumerate(SERIES), enumerate(YEARS))
    return [(n, area, s, series, year, x[s, y]) for (n, area, x), (s, series), (y, year) in each]


def comma(value):
    return str(value).replace(".", ",")


def eurostat_sdmx():
    rows = [
        [
            "DATAFLOW",
            "LAST UPDATE",
            "freq",
            "unit",
            "sex",
            "nace_r2",
            "geo",
            "TIME_PERIOD",
            "OBS_VALUE",
            "OBS_FLAG",
        ]
    ]
    for (n, area, s, _, year, x), sex in product(cells("EU27_2020"), "FMT"):
        geo, value = f"X{area[0]}" if n else area, x if sex == "T" else 99 - x
        start = ["ESTAT:X(1.0)", "17/09/24 23:00:00", "A", "PC", sex, "BCD"[s], geo]
        rows.append([*start, year, value, "p" if n == 3 else ""])
    return Download(text(rows), list("BCD"), [f"X{name[0]}" for name in PLACES])


def oecd_explorer():
    header = (
        "STRUCTURE,REF_AREA,Reference area,MEASURE,Measure,UNIT_MEASURE,Unit of measure,AGE,Age,"
        "TIME_PERIOD,Time period,OBS_VALUE,Observation value,OBS_STATUS,UNIT_MULT,DECIMALS"
    )
    rows = [header.split(",")]
    for n, area, s, series, year, x in cells("OECD"):
        ages = [("_T", "Total"), ("Y15T24", "15 to 24")] if s else [("_Z", "Not applicable")]
        unit, power = ("YR", "Years") if s else ("USD", "US dollars"), 3 * (n == 2 and not s)
        for age in ages:
            start = ["DATAFLOW", area[:3].upper(), area, f"M_{s}", series, *unit, *age, year, ""]
            rows.append([*start, 1 if age[0][0] == "Y" else x / 10**power, "", "A", power, s])
    return Download(text(rows))


def statistics_canada():
    header = (
        "REF_DATE,GEO,DGUID,Gender,Characteristics,UOM,UOM_ID,SCALAR_FACTOR,SCALAR_ID,VECTOR,"
        "COORDINATE,VALUE,STATUS,SYMBOL,TERMINATED,DECIMALS"
    )
    rows = [header.split(",")]
    for (n, area, s, series, year, x), g in product(cells("Canada"), range(3)):
        start = [year, area, f"2021A0002{n}0", ("Total - Gender", "Men+", "Women+")[g], series]
        unit = ("Years", 300) if s else ("Dollars", 81)
        end = [f"v{n}{s}{g}", f"{n + 1}.{g + 1}.{s + 1}", x + g * n, "E" * (n == 4), "", "", 1]
        rows.append([*start, *unit, "units", 0, *end])
    return Download(text(rows), options=("--drop", "Canada"), encoding="utf-8-sig")


def faostat():
    header = (
        "Domain Code,Domain,Area Code (M49),Area,Element Code,Element,Item Code (CPC),Item,"
        "Year Code,Year,Unit,Value,Flag,Flag Description,Note"
    )
    rows = [header.split(",")]
    for n, area, s, _, year, x in cells("World"):
        element = (5412, "Yield") if s else (5510, "Production")
        item = ("0111", "Wheat") if s < 2 else ("0112", "Maize")
        flag = ("A", "Official figure") if n % 3 else ("E", "Estimated value")
        start = ["QCL", "Crops", f"{4 * n + 1:03}", area, *element, *item, year, year]
        rows.append([*start, "kg/ha" if s else "t", x, *flag, ""])
    return Download(text(rows), ["Production, Wheat", "Yield, Wheat", "Yield, Maize"])


def un_yearbook():
    rows = [["T02", "Progress", "", "", "", "", ""]]
    rows.append(["Region/Country/Area", "", "Year", "Series", "Value", "Footnotes", "Source"])
    for n, area, s, series, year, x in cells("Total, all countries or areas"):
        rows.append([4 * n + 1, area, year, series, x, "Estimate." * (n == s), f"Office {s % 2}"])
    return Download(text(rows))


def us_bea():
    rows = [["SAINC1 State summary"], ["Bureau of Economic Analysis"], ["State or DC"]]
    rows.append(["GeoFips", "GeoName", "LineCode", "Description", *YEARS])
    for (n, area, x), (s, series) in product(areas("United States"), enumerate(SERIES)):
        rows.append([f"{n:02}000", area, s + 1, series, *x[s]])
    rows += [["13000", "Jorvik", s + 1, series, "(NA)", "(D)"] for s, series in enumerate(SERIES)]
    rows += [[], ["Legend / Footnotes:"], ["(D) Not shown."], ["Last updated: March 2024."]]
    return Download(text(rows), options=("--drop", "United States"))


def cdc_wonder():
    rows = [["Notes", "State", "State Code", *SERIES, "Life span Standard Error"]]
    for n, area, x in areas("")[1:]:
        rows.append(["", area, f"{n:02}", *x[:, 0], "Unreliable" if n == 2 else n % 4 + 0.5])
    rows += [
        ["", "Jorvik", "10", "Suppressed", 20.5, 70.5, 1.5],
        ["Total", "", "", 500, 25, 75, 0.1],
    ]
    rows += [["---"], ["Dataset: Invented"], ["Query Parameters:"], ["Group By: State"], ["---"]]
    return Download(text(rows, "\t"), years=[2021])


def destatis():
    names = [f"BEV00{s}__{series}__Anzahl" for s, series in enumerate(SERIES)]
    header = (
        "Statistik_Code;Zeit_Code;Zeit_Label;Zeit;1_Merkmal_Code;1_Auspraegung_Code;"
        "1_Auspraegung_Label;2_Merkmal_Code;2_Auspraegung_Code;2_Auspraegung_Label"
    )
    rows = [[*header.split(";"), *names]]
    sexes = [("GESM", "männlich"), ("GESW", "weiblich"), ("", "Insgesamt")]
    for (n, area, x), (y, year), sex in product(areas("Deutschland"), enumerate(YEARS), sexes):
        start = [12411, "JAHR", "Jahr", year, "DLAND", f"{n:02}" if n else "DG", area, "GES", *sex]
        rows.append([*start, *(comma(n + 0.5 if sex[0] else one) for one in x[:, y])])
    return Download(text(rows, ";"), names, options=("--drop", "Deutschland"), encoding="cp1252")


def japan_estat():
    names = ["県内総生産", "進学率", "平均寿命"]
    header = (
        "tab_code,表章項目,cat01_code,男女,area_code,地域,time_code,時間軸,unit,value,annotation"
    )
    rows = [["RESULT"], ["STATUS", 0], ["TOTAL_NUMBER", 180], ["VALUE"], header.split(",")]
    for (n, area, s, _, year, x), g in product(cells("全国"), range(3)):
        start = [100 + s, names[s], f"00{g}", ("総数", "男", "女")[g], f"{n:02}000", area]
        rows.append([*start, f"{year}000000", f"{year}年", "円％年"[s], x + g * n, ""])
    return Download(text(rows), names, encoding="cp932")


def our_world_in_data():
    rows = [["Entity", "Code", "Year", *SERIES]]
    groups = [(0, name, VALUES[4] + 1) for name in ("Africa", "High-income countries")]
    for (n, area, x), (y, year) in product([*groups, *areas("World")], enumerate(YEARS)):
        code = area[:3].upper() if n else "OWID_WRL" * (area == "World")
        rows.append([area, code, year, *x[:, y]])
    return Download(text(rows))


def spain_ine():
    rows = [["Causa de muerte", "Sexo", "Provincias", "Periodo", "Total"]]
    sexes = ["Ambos sexos", "Hombres", "Mujeres"]
    for (n, area, _, series, year, x), g in product(cells("Total Nacional"), range(3)):
        rows.append([series, sexes[g], f"{n:02} {area}" if n else area, year, comma(x + g * n)])
    return Download(text(rows, ";"), places=[f"{n:02} {name}" for n, name in enumerate(PLACES, 1)])


def ireland_cso():
    header = "STATISTIC,Statistic Label,TLIST(A1),Year,C02199V02655,Age Group,C03789V04537,County"
    rows = [[*header.split(","), "UNIT", "VALUE"]]
    ages = [("215", "15 years and over"), ("310", "15 - 24 years")]
    for (n, area, s, series, year, x), age in product(cells("Ireland"), ages):
        start = [f"X01C{s}", series, year, year, *age, f"{n:02}" if n else "-", area]
        rows.append([*start, "Years" if s else "Euro", x if age is ages[0] else n])
    return Download(text(rows), options=("--drop", "Ireland"))


def uk_nomis():
    rows = [["KS601 - Progress"], ["Crown Copyright Reserved [from Nomis on 1 May 2024]"]]
    rows += [["Population :", "All residents"], ["Date       :", 2021], []]
    rows += [["local authority: district", "mnemonic", *SERIES], []]
    rows += [[area, f"E0600000{n}", *x[:, 0]] for n, area, x in areas("")[1:]]
    rows += [[], ["Column Total", "", *VALUES[:, :, 0].sum(axis=0).round(1)], []]
    rows.append(
        ["", "In order to protect against disclosure, records have been swapped between areas."]
    )
    return Download(text(rows), years=[2021])


PUBLISHERS = [
    eurostat_sdmx, oecd_explorer, statistics_canada, faostat, un_yearbook, us_bea, cdc_wonder,
    destatis, japan_estat, our_world_in_data, spain_ine, ireland_cso, uk_nomis,
]  # fmt: skip
