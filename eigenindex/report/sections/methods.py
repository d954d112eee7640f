"""The methods paragraph: what this run did, from its stored definition and its own figures."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import polars as pl

from eigenindex.messages import counted
from eigenindex.pca_ops.bootstrap import REPLICATES
from eigenindex.report.blocks import fitting, shown
from eigenindex.report.content import Published
from eigenindex.report.language import Language
from eigenindex.report.text import fixed, percent

_MOST_NAMES = 30


def methods(run: Published, say: Language) -> str:
    """A paragraph that can stand in a paper."""
    steps: tuple[Callable[[Published, Language], str], ...] = (
        _data,
        _preparation,
        _gaps,
        _analysis,
        _periods,
        _tests,
        _kept,
        _score,
        _scale,
    )
    steps += (_grades, _clusters, _robustness)
    software = say(
        f"Computations used eigenindex {run.version}.", f"计算使用 eigenindex {run.version} 完成。"
    )
    return say.joined([*(step(run, say) for step in steps), software])


def _data(run: Published, say: Language) -> str:
    names = list(run.setting("indicators"))
    count = f"{len(names):,}"
    which = say.listed(names, _MOST_NAMES) if len(names) <= _MOST_NAMES else ""
    which = which and say(f" ({which})", f"（{which}）")
    source = run.setting("source")
    if holds := source.get("holds"):
        rows = source.get("rows")
        return say(
            f"Weights for {count} indicators{which} were derived by principal component analysis "
            f"from a given {holds} matrix{f' of {rows:,} observations' if rows else ''}.",
            f"本文根据给定的{'相关系数' if holds == 'correlation' else '协方差'}矩阵"
            f"{f'（样本量为 {rows:,}）' if rows else ''}，"
            f"采用主成分分析法确定 {count} 个指标{which}的权重。",
        )
    whom = say(f"{run.rows_ranked:,} entities", f" {run.rows_ranked:,} 个评价对象")
    if periods := run.periods:
        spanned = run.ordered and len(periods) > 2
        span = (
            say(" to ", " 至 ").join([periods[0], periods[-1]]) if spanned else say.listed(periods)
        )
        whom = say(
            f"{run.rows_ranked:,} observations in {counted(len(periods), 'period')} ({span})",
            f" {len(periods):,} 个时期（{span}）的 {run.rows_ranked:,} 个观测",
        )
    return say(
        f"A composite index of {count} indicators{which} was built by principal component "
        f"analysis for {whom}.",
        f"本文选取 {count} 个指标{which}，采用主成分分析法对{whom}进行综合评价。",
    )


def _preparation(run: Published, say: Language) -> str:
    """Each treatment once, with the indicators that get it, in the order of application."""
    groups: dict[tuple[int, str], list[str]] = defaultdict(list)
    for name, one in run.setting("indicators").items():
        for treatment in _treatments(one, say):
            groups[treatment].append(name)
    everything = len(run.setting("indicators"))
    return say.joined(
        sentence.replace(
            "{}",
            say("all indicators", "所有指标")
            if len(names) == everything
            else say.quoted(names, 15),
        )
        for (_, sentence), names in sorted(groups.items())
    )


def _treatments(one: dict[str, Any], say: Language) -> list[tuple[int, str]]:
    found = []
    if target := one.get("target"):
        best = f"{target[0]:g}" if target[0] == target[1] else f"[{target[0]:g}, {target[1]:g}]"
        english = f"For {{}}, the distance from the target {best} was used, nearer being better."
        found.append((0, say(english, f"{{}}为适度指标，取其与目标 {best} 的距离，越近越好。")))
    if transform := one.get("transform"):
        english, chinese = {
            "log": ("The natural logarithm", "取自然对数"),
            "log1p": ("The transform ln(1 + x)", "作 ln(1 + x) 变换"),
            "sqrt": ("The square root", "取平方根"),
        }[transform]
        found.append((1, say(f"{english} was applied to {{}}.", f"对{{}}{chinese}。")))
    if tail := one.get("winsorize"):
        english = f"Values of {{}} were winsorized at {100 * tail:g}% in each tail."
        found.append((2, say(english, f"对{{}}作上下各 {100 * tail:g}% 的缩尾处理。")))
    if one.get("categorical"):
        english = "Each category of {} became a 0/1 indicator."
        found.append((3, say(english, "{}为分类变量，每个类别转换为一个 0/1 指标。")))
    elif one.get("direction") == "lower":
        english = "Lower values are better for {}, so these were reversed in sign."
        found.append((4, say(english, "{}为逆向指标，取相反数作同向化处理。")))
    elif one.get("direction") == "free":
        found.append((5, say("No direction was imposed on {}.", "{}不预设方向。")))
    if (factor := one.get("importance", 1)) != 1:
        english = f"In the analysis, {{}} had an importance multiplier of {factor:g}."
        found.append((6, say(english, f"分析时，{{}}乘以重要性系数 {factor:g}。")))
    return found


def _gaps(run: Published, say: Language) -> str:
    age, left_out = run.setting("max_age"), run.rows_excluded
    filling = {
        "exclude": "",
        "mean": say("Missing values were replaced by the mean.", "缺失值以均值填补。"),
        "median": say("Missing values were replaced by the median.", "缺失值以中位数填补。"),
        "pca": say(
            "Missing values were imputed by regularized iterative PCA.",
            "缺失值采用正则化迭代主成分法插补。",
        ),
        "carry_forward": say(
            f"Missing values were carried forward from up to {counted(age, 'period')} before.",
            f"缺失值以此前至多 {age} 期的观测值递补。",
        ),
    }[run.setting("missing")]
    dropped = say(
        f"Missing data excluded a further {counted(left_out, 'observation')}.",
        f"另有 {left_out:,} 个观测因数据缺失被剔除。",
    )
    return say.joined([filling, dropped * bool(left_out)])


def _analysis(run: Published, say: Language) -> str:
    if run.setting("source").get("holds"):
        matrix = run.setting("matrix")
        chinese = "相关系数" if matrix == "correlation" else "协方差"
        return say(f"The {matrix} matrix was decomposed.", f"主成分从{chinese}矩阵中提取。")
    sentence = say(
        "Indicators were standardized to z-scores (sample standard deviation), and components "
        "were extracted from the correlation matrix.",
        "各指标经 Z 分数标准化（使用样本标准差）后，从相关系数矩阵中提取主成分。",
    )
    if run.setting("matrix") == "covariance":
        sentence = say(
            "Indicators were centred but not scaled, and components were extracted from the "
            "covariance matrix.",
            "各指标只作中心化处理，从协方差矩阵中提取主成分。",
        )
    if weight := run.setting("fit_weight"):
        sentence += say(f" Observations were weighted by '{weight}'.", f"各观测按“{weight}”加权。")
    return sentence


def _periods(run: Published, say: Language) -> str:
    fit, sentence = run.setting("fit"), ""
    if run.per_period:
        sentence = say(
            f"A model was fitted to each period separately; the figures here are for {run.period}.",
            f"各期分别建模，以下为 {say.period(str(run.period))}的结果。",
        )
    elif isinstance(fit, dict):
        base = say.listed(fit["base"], _MOST_NAMES)
        sentence = say(
            f"The model was fitted to {base} and applied to every period.",
            f"模型以 {base} 为基期估计，并用于所有时期。",
        )
    elif run.periods:
        sentence = say(
            "One model was fitted to the periods pooled.",
            "各期数据合并估计同一模型（全局主成分分析）。",
        )
    if run.model_run_id == run.run_id:
        return sentence
    rows = fixed(run.figure("fitted_rows"), 0)
    frozen = say(
        f"The model was estimated earlier, on {rows} observations, and held fixed; the figures "
        "that follow describe that fit.",
        f"模型此前已由 {rows} 个观测估计并保持不变，以下统计量均来自该次估计。",
    )
    return say.joined([sentence, frozen])


def _tests(run: Published, say: Language) -> str:
    kmo, chi2, df, p = map(run.figure, ("kmo", "sphericity_chi2", "sphericity_df", "sphericity_p"))
    if kmo is None:
        singular = say(
            "The correlation matrix was singular, so KMO and Bartlett's test are not defined.",
            "相关系数矩阵奇异，KMO 和巴特利特球形度检验无法计算。",
        )
        return singular * bool(run.figures("dependent"))
    measure = say(f"The Kaiser-Meyer-Olkin measure was {kmo:.3f}", f"KMO 值为 {kmo:.3f}")
    if p is None:
        return measure + say(".", "。")
    chance = "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
    test = f"χ²({df:.0f}) = {chi2:,.2f}"
    return measure + say(
        f", and Bartlett's test of sphericity gave {test}, {chance}.",
        f"，巴特利特球形度检验 {test}，{chance}。",
    )


def _kept(run: Published, say: Language) -> str:
    if run.setting("pillars"):
        return ""
    rule, kept = run.setting("components"), run.table("components").filter(pl.col("kept"))
    if isinstance(rule, float):
        why = say(
            f"To reach a cumulative share of {100 * rule:g}%",
            f"按累积方差贡献率达到 {100 * rule:g}% 的准则",
        )
    else:
        why = {
            "kaiser": say(
                "By Kaiser's rule (eigenvalues above their mean)", "按特征值大于其均值的准则"
            ),
            "parallel": say("By Horn's parallel analysis", "按平行分析的结果"),
            "bartlett": say(
                "By Bartlett's test of the trailing eigenvalues", "按剩余特征值的巴特利特检验"
            ),
        }.get(rule, say("As set beforehand", "按事先设定"))
    style = fitting(3, kept["eigenvalue"])
    values = say.listed((shown(value, style) for value in kept["eigenvalue"]), 6)
    share, one = percent(kept["cumulative_share"][-1]), len(kept) == 1
    rotation = say(
        " They were rotated by varimax with Kaiser normalization.", "随后作凯撒正态化最大方差旋转。"
    )
    return say(
        f"{why}, {counted(len(kept), 'component')} {'was' if one else 'were'} kept "
        f"(eigenvalue{'' if one else 's'} {values}), explaining {share} of the variance.",
        f"{why}，保留 {len(kept):,} 个主成分（特征值为 {values}），累积方差贡献率为 {share}。",
    ) + rotation * (run.rotated and not one)


def _pillars(run: Published, say: Language) -> str:
    pillars, given = run.setting("pillars"), run.setting("pillar_weights")
    method, rule = run.setting("method"), run.setting("components")
    how = {
        "first_component": say("its first component", "第一主成分"),
        "variance_weighted": say(
            f"its {'varimax-rotated ' * run.rotated}components weighted by their variance",
            f"{'旋转后' * run.rotated}各主成分的方差贡献率加权",
        ),
        "squared_loadings": say("squared varimax-rotated loadings", "旋转后的载荷平方加权"),
    }[method]
    if method != "first_component":
        if isinstance(rule, float):
            rule = say(f"{100 * rule:g}% of the variance", f"累积方差贡献率 {100 * rule:g}%")
        how += say(f" (components kept: {rule})", f"（成分保留准则：{rule}）")
    across = say("by the same method", "用同样的方法")
    if given:
        shares = say.listed(
            (percent(given[name] / sum(given.values())) for name in pillars), _MOST_NAMES
        )
        across = say(f"with the given weights ({shares})", f"按给定权重（{shares}）")
    names = say.listed(pillars, _MOST_NAMES)
    return say(
        f"The indicators form {len(pillars)} pillars ({names}). Each pillar was scored by {how} "
        f"and scaled to unit variance, and the pillars were combined {across}.",
        f"指标分为 {len(pillars)} 个维度（{names}）。各维度内以{how}计算得分并标准化，再{across}"
        "合成综合得分。",
    )


def _score(run: Published, say: Language) -> str:
    if run.setting("pillars"):
        return _pillars(run, say)
    first = percent(run.table("components")["share"][0])
    unit = run.rotated or run.setting("component_scores") == "unit"
    return {
        "first_component": say(
            f"The index is the {'unit-variance ' * unit}score on the first component, which "
            f"explains {first} of the variance.",
            f"以第一主成分的{'标准化' * unit}得分作为综合得分，其方差贡献率为 {first}。",
        ),
        "variance_weighted": say(
            f"The index is the sum of the kept components' {'unit-variance ' * unit}scores, each "
            f"weighted by its share of the total variance{' after rotation' * run.rotated}.",
            f"以各主成分{'旋转后' * run.rotated}的方差贡献率为权数，"
            f"对其{'标准化' * unit}得分加权求和，得到综合得分。",
        ),
        "squared_loadings": say(
            "Following the OECD/JRC Handbook on Constructing Composite Indicators, each indicator "
            "was weighted by its largest squared rotated loading, scaled to sum to 1.",
            "参照 OECD/JRC《综合指标构建手册》，取各指标旋转后载荷平方的最大值，归一化后作为权重，"
            "加权求和得到综合得分。",
        ),
    }[run.setting("method")]


def _scale(run: Published, say: Language) -> str:
    scale, sentence = run.setting("score_scale"), ""
    if scale == "percent":
        sentence = say(
            "Scores were rescaled to run from 0 to 100 over the fitted observations.",
            "综合得分按建模样本的最小值和最大值线性变换到 0 至 100。",
        )
    elif scale != "raw":
        mean, sd = (0, 1) if scale == "unit" else (scale["mean"], scale["sd"])
        sentence = say(
            f"Scores were rescaled to mean {mean:g} and standard deviation {sd:g}.",
            f"综合得分线性变换为均值 {mean:g}、标准差 {sd:g}。",
        )
    within = bool(run.periods)
    ranks = say(
        f"Rank 1 is the highest score{' within a period' * within}, and ties share the best rank.",
        f"{'各期内' * within}按得分从高到低排名，得分相同者名次并列。",
    )
    return say.joined([sentence, ranks * bool(run.rows_ranked)])


def _grades(run: Published, say: Language) -> str:
    if not (grades := run.setting("grades")):
        return ""
    if count := grades.get("quantiles"):
        weight = grades.get("weight")
        of = say(f"'{weight}'", f"“{weight}”") if weight else say("the observations", "观测数")
        return say(
            f"Scores were cut into {count} grades holding equal shares of {of}.",
            f"按{of}等分的原则将得分划分为 {count} 个等级。",
        )
    cuts = say.listed((f"{cut:g}" for cut in sorted(grades.get("cuts") or grades["sd"])), 100)
    if grades.get("cuts"):
        return say(f"Grades were cut at scores of {cuts}.", f"以得分 {cuts} 为界划分等级。")
    return say(
        f"Grades were cut at {cuts} standard deviations from the mean score.",
        f"以距平均得分 {cuts} 个标准差处为界划分等级。",
    )


def _clusters(run: Published, say: Language) -> str:
    if (count := run.figure("clusters")) is None:
        return ""
    method = run.setting("clusters").get("method", "kmeans")
    on = say(f"the scores on {counted(run.kept, 'component')}", f"前 {run.kept} 个成分的得分")
    if method == "sparse_subspace":
        on = say("the scaled indicators", "缩放后的指标值")
    return say(
        f"Applying {say.term(method)} to {on} gave {counted(int(count), 'cluster')}.",
        f"对{on}进行聚类（{say.term(method)}），得到 {count:.0f} 个类。",
    )


def _robustness(run: Published, say: Language) -> str:
    sentences = []
    if run.figure("rank_interval_width") is not None:
        sentences.append(
            say(
                "The dependence of ranks on the estimated weights is given as 90% intervals, from "
                f"refitting on {REPLICATES} bootstrap samples of entities.",
                f"对评价对象作 {REPLICATES} 次自助抽样并重新估计权重，得到排名的 90% 区间。",
            )
        )
    if len(compared := run.table("methods")):
        others = compared.filter(~pl.col("is_published"))["rank_correlation"].drop_nulls().to_list()
        if others:
            low, high = fixed(min(others), 2), fixed(max(others), 2)
            sentences.append(
                say(
                    "Spearman correlations with the rankings of "
                    f"{counted(len(others), 'other method')} ran from {low} to {high}.",
                    f"与另外 {len(others)} 种方法所得排名的斯皮尔曼秩相关系数"
                    f"在 {low} 至 {high} 之间。",
                )
            )
    return say.joined(sentences)
