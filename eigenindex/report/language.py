"""The two languages. Each phrase is written in both where it is used, so neither falls behind."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from eigenindex.messages import listed
from eigenindex.schemas.definition.sections import Lang

# The columns of the views, and other words that head a column. SPSS's terms where it has one.
_TERMS = {
    "rank": ("Rank", "排名"),
    "score": ("Score", "综合得分"),
    "percentile": ("Percentile", "百分位"),
    "grade": ("Grade", "等级"),
    "cluster": ("Cluster", "聚类"),
    "rank_low": ("Rank from (90%)", "排名区间下限（90%）"),
    "rank_high": ("Rank to (90%)", "排名区间上限（90%）"),
    "peer_group": ("Peer group", "同类组"),
    "peer_rank": ("Rank among peers", "组内排名"),
    "t2": ("Hotelling's T²", "霍特林 T²"),
    "residual": ("Residual", "残差"),
    "predicted": ("Predicted", "预测值"),
    "indicator": ("Indicator", "指标"),
    "component": ("Component", "成分"),
    "weight": ("Weight", "权重"),
    "reason": ("Reason", "原因"),
    "rows": ("Rows", "数量"),
    "pillar": ("Pillar", "维度"),
    "method": ("Method", "方法"),
    "rank_correlation": ("Rank correlation", "秩相关系数"),
    "mean_shift": ("Mean shift in rank", "平均位次变动"),
    "largest_shift": ("Largest shift", "最大位次变动"),
    "higher": ("higher is better", "正向"),
    "lower": ("lower is better", "逆向"),
    "free": ("left to the data", "由数据决定"),
    "target": ("nearer the target is better", "适度"),
    "first_component": ("First component", "第一主成分"),
    "variance_weighted": ("Variance-weighted", "方差贡献率加权"),
    "squared_loadings": ("Squared loadings", "载荷平方加权"),
    "varimax": ("Varimax-weighted", "旋转后方差加权"),
    "published": ("This ranking", "本排名"),
    "equal_weights": ("Equal weights", "等权法"),
    "entropy": ("Entropy weights", "熵权法"),
    "critic": ("CRITIC", "CRITIC 法"),
    "kmeans": ("k-means", "K 均值法"),
    "ward": ("Ward's method", "Ward 法"),
    "hdbscan": ("HDBSCAN", "HDBSCAN 法"),
    "gaussian_mixture": ("a Gaussian mixture", "高斯混合模型"),
    "sparse_subspace": ("sparse subspace clustering", "稀疏子空间聚类"),
    "topsis": ("TOPSIS", "TOPSIS 法"),
}


def spaced(*pieces: str) -> str:
    """Pieces of a Chinese sentence, with a space where Chinese meets letters or digits."""
    text = ""
    for piece in pieces:
        seam = text[-1:] + piece[:1]
        mixed = seam.isalnum() and len(seam) == 2 and len(re.findall("[一-鿿]", seam)) == 1
        text += " " * mixed + piece
    return text


@dataclass(frozen=True)
class Language:
    """Called with a phrase in English and in Chinese, it gives the right one."""

    code: Lang

    def __call__(self, english: str, chinese: str) -> str:
        """One of the two."""
        return chinese if self.code == "zh" else english

    def term(self, word: str) -> str:
        """The heading for one of our own words. An unknown one stays as it is."""
        return self(*_TERMS.get(word, (word, word)))

    def period(self, label: str) -> str:
        """A period in running text. In Chinese a bare number needs a word after it."""
        unit = " 年" if re.fullmatch(r"(19|20)\d\d", label) else " 期" * label.isdecimal()
        return self(label, label + unit)

    def listed(self, items: Iterable[object], most: int = 8, total: int | None = None) -> str:
        """Items as prose, with a count where there are too many."""
        texts = [str(item) for item in items]
        total = len(texts) if total is None else total
        chinese = "、".join(texts[:most]) + (f"等 {total:,} 项" * (total > len(texts[:most])))
        return self(listed(texts, most, total), chinese)

    def quoted(self, names: Iterable[object], most: int = 8) -> str:
        """Like `listed`, with each name in quotes."""
        return self.listed((self(f"'{name}'", f"“{name}”") for name in names), most)

    def joined(self, sentences: Iterable[str]) -> str:
        """Sentences as a paragraph. Empty ones are left out."""
        return self(" ", "").join(filter(None, sentences))
