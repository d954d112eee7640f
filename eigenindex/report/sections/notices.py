"""A run's notices in the reader's language, and the cautions that a report adds to them."""

import json
import re
from collections.abc import Callable, Collection
from typing import Any

from eigenindex.report.content import Entities, Published
from eigenindex.report.language import Language
from eigenindex.report.text import percent, significant

Facts = dict[str, Any]

_ZH = Language("zh")
_MOST_OF_OTHER_PERIODS = 30


def _near_duplicates(facts: Facts) -> str:
    pairs = [f"“{a}”与“{b}”（r = {r:.3f}）" for a, b, r in facts["pairs"]]
    more = "等" * (len(pairs) > 4)
    return f"有些指标几乎重复，相当于把同一件事算了两次：{'、'.join(pairs[:4])}{more}。"


def _weak_signs(facts: Facts) -> str:
    effects = (
        f"成分 {c}" + ("" if n is None else f"（{facts['rows']:,} 个排名中的 {n:,} 个会随之改变）")
        for c, n in facts["components"]
    )
    return (
        f"数据难以确定以下成分的符号：{_ZH.listed(effects)}。可用 `orient` 固定符号，"
        "或声明指标方向并改用 `first_component` 或 `squared_loadings`。"
    )


def _suspect_cells(facts: Facts) -> str:
    cells = (
        f"{label} 的“{name}”（{' → '.join(map(significant, around))}）"
        for label, name, around in facts["cells"]
    )
    shown = _ZH.listed(cells, 5, facts["count"])
    return f"有 {facts['count']:,} 个数值与前后两期相差悬殊：{shown}。请核对原始数据。"


def _skew(facts: Facts) -> str:
    cases = [f"“{e}”占“{n}”方差的 {share:.0%}" for n, e, share in facts["cases"]]
    return (
        f"分布严重偏斜，个别对象影响过大：{'、'.join(cases[:4])}{'等' * (len(cases) > 4)}。"
        "请核对数值，或考虑取对数（`transform: log`）或缩尾（`winsorize`）。"
    )


def _revisions(facts: Facts) -> str:
    by = f"，得分最多变动 {facts['largest']:.3g}" if facts["scores"] else ""
    return (
        f"在第 {facts['run_id']} 次运行中也参与排名的 {facts['rows']:,} 条记录里，"
        f"本次修订了 {facts['scores']:,} 个得分和 {facts['ranks']:,} 个排名{by}。"
    )


def _free_directions(facts: Facts) -> str:
    effects = (
        f"{name} 越大，得分{'越高' if weight > 0 else '越低' if weight < 0 else '不变'}"
        for name, weight in facts["weights"]
    )
    more = f"其余 {facts['more']:,} 个见权重表。" if facts["more"] else ""
    return f"未声明方向的指标由数据决定方向：{'；'.join(effects)}。{more}"


def _verdict(facts: Facts) -> str:
    found = (
        f"在另外 {facts['methods']} 种方法中，有 {facts['agreeing']} 种得到相同的前 "
        f"{facts['top']} 名；秩相关系数最低为 {facts['lowest']:.2f}。"
    )
    if borrowing := facts.get("borrowing"):
        names = _ZH.listed(map(_ZH.term, borrowing))
        found = (found if facts["methods"] else "没有其他方法可作独立验证。") + (
            f"{names}沿用了本排名为未声明方向的指标所定的符号，不算独立验证。"
        )
    return found


_GATES = {
    "rows_gone": "此前参与排名的记录大量消失",
    "sd_ratio": "有指标的标准差剧烈变化",
    "rank_correlation": "新旧排名的相关性过低",
    "component_flip": "计入得分的成分改变了符号或次序",
    "new_period_rows": "新一期的记录过少",
    "drain": "记录数连续多次减少",
    "shift": "有指标的均值大幅偏移",
    "swapped": "有两列疑似互换",
    "negated": "有指标的符号或方向疑似颠倒",
    "wrong_keys": "数值疑似对应到了错误的对象",
    "new_keys": "以往的对象几乎全部换成了新的标识",
    "copied": "数值疑似照搬上一期",
    "zeros": "有列或记录疑似被填成 0",
    "empty": "有指标大部分缺失",
    "group_gone": "有分组整体消失",
    "skipped_period": "缺少一期数据",
    "broken_period": "有一期与前后两期都不衔接",
    "source_change": "数据来源已改变",
}


def _accepted(facts: Facts) -> str:
    gates = re.findall(r"`gates\.(\w+)`", facts["reason"])
    which = f"（{_GATES[gates[0]]}）" if gates else ""
    return f"本次运行未通过发布检查{which}，经人工确认后发布。原始记录：{facts['reason']}"


_CHINESE: dict[str, Callable[[Facts], str]] = {
    "singular": lambda f: (
        f"{_ZH.quoted(f['indicators'])}可以相互推算，因此 KMO 和巴特利特检验无法计算。"
        "指数本身不受影响。"
    ),
    "low_kmo": lambda f: f"KMO 为 {f['kmo']:.3f}，低于通常要求的 0.5：各指标的共同信息很少。",
    "spherical": lambda f: (
        f"巴特利特球形度检验不能拒绝各指标互不相关的假设（p = {f['p']:.3f}），权重可能出于偶然。"
    ),
    "mixed_correlations": lambda f: (
        f"同向化后，{f['of']:,} 对指标中有 {f['pairs']:,} 对不是正相关。"
        "目前各权重与声明的方向一致，但不能保证换用新数据后仍然如此。"
    ),
    "near_duplicates": _near_duplicates,
    "tiny_weights": lambda f: f"{_ZH.quoted(f['indicators'])}的权重几乎为零，对排名基本没有影响。",
    "bartlett_keeps_all": lambda _: "巴特利特检验在每一步都拒绝其余特征值相等，因此保留全部成分。",
    "close_eigenvalues": lambda f: (
        f"成分 {_ZH.listed(f'{c} 与 {c + 1}' for c in f['components'])} 的特征值很接近，"
        "数据稍有变化就可能使它们混合或互换，从而改变排名。"
    ),
    "weak_signs": _weak_signs,
    "suspect_cells": _suspect_cells,
    "skew": _skew,
    "empty_periods": lambda f: f"以下时期没有可以排名的记录：{_ZH.listed(f['periods'])}。",
    "regression": lambda f: (
        f"“{f['target']}”对所保留成分的回归：R² 为 {f['r_squared']:.3f}，"
        f"交叉验证的均方根误差为 {f['cv_rmse']:.4g}。"
    ),
    "frozen": lambda f: f"得分按第 {f['run_id']} 次运行时冻结的模型计算。",
    "freezing": lambda _: "本次运行重新估计了模型，此后冻结。",
    "filled": lambda f: (
        f"{f['rows']:,} 条参与排名的记录中共插补了 {f['cells']:,} 个缺失值："
        + _ZH.listed(f"“{name}”（{count:,} 个）" for name, count in f["indicators"][:5])
        + "等" * (len(f["indicators"]) > 5)
        + "。"
    ),
    "revisions": _revisions,
    "accepted": _accepted,
    "clusters": lambda f: (
        f"{_ZH.term(f['method'])}得到 {f['count']} 个类"
        + (f"，另有 {f['noise']:,} 条记录未归类。" if f["noise"] else "。")
    ),
    "rollup_without_unit": lambda f: (
        f"有 {f['rows']:,} 条已排名的记录没有所属分组，未计入分组汇总。"
    ),
    "rank_intervals": lambda f: (
        f"90% 排名区间宽度的中位数为 {f['width']:g} 位。"
        "区间反映排名对权重估计的依赖程度，不包含数据的测量误差。"
    ),
    "influence": lambda f: (
        f"剔除“{f['entity']}”对其余对象的影响最大：排名平均变动 {significant(f['mean'], 2)} 位，"
        f"最多变动 {f['largest']:,} 位。"
    ),
    "verdict": _verdict,
    "withheld": lambda _: (
        "有些数值可疑或过于极端。`keep_inputs: false` 时不予保存，可用 `eigenindex check` 查看。"
    ),
    "free_directions": _free_directions,
    "low_share": lambda f: (
        f"综合得分只包含各指标总方差的 {percent(f['share'])}，得分相近的对象仍可能差别很大。"
    ),
}

# What was skipped has no facts. {0} is the first number in the English message: the limit.
_SKIPPED = {
    "significance_tests": "未做显著性检验：需要用 `source.rows` 给出样本量。",
    "trailing_eigenvalue_test": "未做剩余特征值相等的检验：样本量须多于指标数。",
    "correlation_diagnostics": "未给出 KMO、球形度检验、重复指标和相关性矩阵：指标数超过 {0}。",
    "comparison_of_periods": (
        "未做跨期比较：无法从文字判断各时期的先后。请使用数字、日期或以年份开头的写法，如 2020Q1。"
    ),
    "ranks_that_depend_on_a_sign": "未统计受成分符号影响的排名数：记录数超过 {0}。",
    "suspect_cells": "未查找可疑数值：数据超过 {0} 个单元格。",
    "contributions_and_changes": (
        "未给出各指标的贡献和变动分解：数据超过 {0} 个单元格时默认不保存输入。"
        "设置 `keep_inputs: true` 后，从下一次运行起保存。"
    ),
    "changes": "未给出变动分解：上一次运行的标识列不同，或没有保存输入。",
    "scorer": "未生成评分 SQL：指标数超过 {0}。",
    "rank_intervals": "未给出排名区间：{why}。",
    "sensitivity": "未做敏感性分析：{why}。",
    "influence": "未做逐一剔除对象的分析：{why}。",
}

# Reasons that several analyses share, by a part of their English wording.
_OBSTACLES = {
    "refitting is done for up to": "重复建模限于 {0} 条记录、{1} 个指标和 {2} 个模型以内",
    "frozen model was fitted without": "冻结的模型中没有所需的信息，请用 --refit 重新估计",
    "too few rows differ": "互不相同的记录太少",
    "too few rows are left": "剔除任一对象后剩余的记录太少",
    "needs a correlation matrix and equal importance": "需要相关系数矩阵和相同的重要性系数",
    "needs every direction declared": "需要声明所有指标的方向",
    "indicators are perfectly correlated": "各指标完全相关",
    "There is no first component": "最大的两个特征值相等，不存在第一主成分",
    "have equal eigenvalues": "有成分的特征值相等",
}


def _numbers(text: str) -> list[str]:
    return re.findall(r"\d+(?:,\d{3})*", text)


def obstacle(why: str) -> str:
    """Why something was not computed, in Chinese if the reason is a known one."""
    for english, chinese in _OBSTACLES.items():
        if english in why:
            return chinese.format(*_numbers(why))
    return why.rstrip(".")


def worded(notice: dict[str, Any], say: Language) -> str:
    """A row of the notices view as a sentence. A kind without a translation stays in English."""
    message: str = notice["message"]
    if say.code == "en":
        return message
    try:
        if notice["level"] == "skipped":
            return _SKIPPED[notice["kind"]].format(
                *_numbers(message), why=obstacle(message.partition(": ")[2])
            )
        return _CHINESE[notice["kind"]](json.loads(notice["facts"]))
    except (LookupError, TypeError, ValueError):  # another version's kind, or its facts
        return message


def notices(run: Published, say: Language, *levels: str) -> list[str]:
    """The notices of these levels about the whole run or the shown period, but for the verdict.

    A reader must know which way a free indicator counts, so here that is a warning.
    """
    return [
        worded(one, say)
        for one in run.tables["notices"].iter_rows(named=True)
        if ("warning" if one["kind"] == "free_directions" else one["level"]) in levels
        if one["period"] in (None, run.period) and one["kind"] != "verdict"
    ]


def verdicts(run: Published, say: Language, reassuring: bool) -> list[str]:
    """The verdict of the other methods, if most agree with the ranking, or else if they do not."""
    found = []
    for one in run.tables["notices"].iter_rows(named=True):
        # It is about the latest period.
        if one["kind"] == "verdict" and run.period in (None, *run.periods[-1:]):
            facts = json.loads(one["facts"])
            if (2 * facts["agreeing"] >= facts["methods"] > 0) == reassuring:
                found.append(worded(one, say))
    return found


def of_other_periods(run: Published, say: Language) -> list[str]:
    """The warnings about periods that are not shown."""
    found = [
        say(f"In {one['period']}: ", f"{one['period']}：") + worded(one, say)
        for one in run.tables["notices"].iter_rows(named=True)
        if one["level"] == "warning" and one["period"] not in (None, run.period)
    ]
    if (more := len(found) - _MOST_OF_OTHER_PERIODS) > 0:
        rest = say(f"{more:,} more are in the workbook.", f"其余 {more:,} 条见工作簿。")
        return [*found[:_MOST_OF_OTHER_PERIODS], rest]
    return found


def cautions(run: Published, entities: Entities, say: Language) -> list[str]:
    """What to be careful of: the run's warnings, and what its settings and figures imply."""
    found = notices(run, say, "warning") + verdicts(run, say, reassuring=False)
    if "rank_high" in entities.listed.columns:
        first = entities.listed.row(0, named=True)
        if first["rank_high"] > 1:
            name, span = run.label(first), f"{first['rank_low']:,}–{first['rank_high']:,}"
            found.append(
                say(
                    f"First place depends on the weights: the 90% interval of {name} is {span}.",
                    f"第一名会随权重的估计而变：{name}的 90% 排名区间为 {span}。",
                )
            )
    skipped = set(run.figures("skipped"))
    if {"rank_intervals", "sensitivity"} <= skipped:
        found.append(
            say(
                "How far the ranks depend on the weights and the method was not checked. The "
                "notes at the end say why.",
                "未检验排名对权重和方法的依赖程度，原因见文末的提示。",
            )
        )
    if left_out := entities.excluded_count:
        total = left_out + entities.count
        found.append(
            say(
                f"{left_out:,} of {total:,} entities could not be ranked, for lack of data.",
                f"{total:,} 个对象中有 {left_out:,} 个因数据缺失未参与排名。",
            )
        )
    if filled := entities.filled:
        found.append(
            say(
                f"Missing values were filled in with estimates: {filled:,} in all.",
                f"共有 {filled:,} 个缺失值由估计值填补。",
            )
        )
    if entities.count and set(run.table("weights")["direction"]) == {"free"}:
        found.append(
            say(
                "No indicator has a declared direction, so a higher score need not be better.",
                "所有指标都未声明方向，得分高不一定表示更好。",
            )
        )
    if run.per_period and len(run.periods) > 1:
        found.append(
            say(
                "Each period has its own weights, so scores cannot be compared across periods.",
                "各期的权重分别估计，不同时期的得分不能直接比较。",
            )
        )
    return found


def reason(text: str, indicators: Collection[str], say: Language) -> str:
    """Why a row was left out. Names may hold commas, so they are matched and not just split."""
    parts = re.fullmatch(r"(under half of the indicators observed; )?missing (.*)", text, re.S)
    if say.code == "en" or not parts:
        return text
    names, pending, total = [], "", 0
    for piece in re.split(r"(, | and )", parts[2]):
        if not pending and piece in (", ", " and "):
            continue
        pending += piece
        name = pending.removesuffix(" (or a new category)")
        if name in indicators:
            names.append(name + "（或出现新类别）" * (name != pending))
            pending = ""
    if more := re.fullmatch(r"([\d,]+) more", pending):
        total = int(more[1].replace(",", ""))
    elif pending:
        return text
    sparse = "有观测值的指标不足一半；" * bool(parts[1])
    return f"{sparse}缺失：{say.listed(names, 8, len(names) + total)}"
