"""Several files as one table."""

GDP = "地区,2017年,2016年\n北京,3,2\n天津,1.5,..\n"


def test_files_are_matched_and_the_unmatched_are_listed(read, save):
    files = save(GDP, "gdp.csv"), save("地区,2017年,2016年\n天津,7,8\n上海,5,6\n", "pop.csv")
    table = read(*files, years_to_rows=True)
    assert read(*files).frame.equals(table.frame)
    assert table.frame.columns == ["地区", "year", "gdp", "pop"]
    assert table.frame.filter(year=2017).rows() == [
        ("北京", 2017, 3, None),
        ("天津", 2017, 1.5, 7),
        ("上海", 2017, None, 5),
    ]
    assert "Not in gdp.csv, so missing its values: '上海'." in table.notes
    assert "Not in pop.csv, so missing its values: '北京'." in table.notes


def test_columns_of_the_same_name_are_called_after_their_files(read, save):
    gdp, pop = (
        save("Region,value\nA,1\nB,2\n", "gdp.csv"),
        save("region,value\nB,3\nA,4\n", "pop.csv"),
    )
    assert read(gdp, pop).frame.to_dict(as_series=False) == {
        "Region": ["A", "B"],
        "gdp": [1, 2],
        "pop": [4, 3],
    }


def test_a_file_for_each_year_is_stacked(read, save):
    first = save("id,year,a,b\nA,2020,1,2\nB,2020,3,4\n", "1.csv")
    second = save("id,year,b,a\nA,2021,6,5.5\n", "2.csv")
    assert read(first, second).frame.rows()[1:] == [("B", 2020, 3, 4), ("A", 2021, 5.5, 6)]


def test_keys_must_exist_and_be_unique(read, refusal, save):
    first, second = save("firm,a\n1,5\n2,6\n", "a.csv"), save("firm,b\n2,7\n", "b.csv")
    assert "name it with --key" in refusal(first, second)
    assert read(first, second, key=("FIRM",)).frame.rows() == [(1, 5, None), (2, 6, 7)]
    twice = save("firm,b\n2,7\n2,8\n", "b.csv")
    assert "b.csv has several rows for '2'" in refusal(first, twice, key=("firm",))


def test_a_short_name_matches_the_one_full_name_that_fits(read, save):
    short = save("地区,a\n北京,1\n广西,2\n吉林,3\n", "a.csv")
    full = save("地区,b\n北京市,4\n广西壮族自治区,5\n吉林省,6\n吉林市,7\n", "b.csv")
    table = read(short, full)
    assert table.frame.rows()[:3] == [("北京", 1, 4), ("广西", 2, 5), ("吉林", 3, None)]
    assert any("'北京市' as '北京'" in note for note in table.notes)


def test_a_lookup_and_a_long_file_join_a_wide_one(read, save):
    wide = save("地区,2016年,2017年\n北京,1,2\n天津,3,4\n河北,5,6\n", "gdp.csv")
    lookup = save("省份,区域\n北京市,东\n天津市,东\n河北省,北\n山西省,中\n", "regions.csv")
    rows = [
        f"{p},{y},{s},{n}{y % 10}{k}"
        for n, p in enumerate(["北京", "天津", "河北"], 1)
        for y in (2016, 2017)
        for k, s in enumerate(["人口", "就业"])
    ]
    long = save("\n".join(["地区,年份,指标,数值", *rows]), "long.csv")
    frame = read(wide, lookup, long).frame
    assert frame.columns == ["地区", "year", "gdp", "人口", "就业", "区域"]
    assert (frame.height, frame.row(-1)) == (6, ("河北", 2017, 6, 370, 371, "北"))
