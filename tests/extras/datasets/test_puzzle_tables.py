"""Puzzles that have been through a Parquet file and pandas."""

import pandas as pd

import sackson_envs as se


def test_a_puzzle_from_pandas_gets_the_same_grades(tmp_path):
    puzzles = se.text.puzzles(4, seed=0, difficulty="easy")
    pd.DataFrame(puzzles).to_parquet(tmp_path / "puzzles.parquet")
    table = pd.read_parquet(tmp_path / "puzzles.parquet")
    for rows in (table.to_dict("records"), table.itertuples(), (r for _, r in table.iterrows())):
        for puzzle, row in zip(puzzles, rows, strict=True):
            for move in [*puzzle["margins"], "z9L"]:
                assert se.text.grade(row, move) == se.text.grade(puzzle, move)
