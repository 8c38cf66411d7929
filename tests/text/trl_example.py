"""The example for TRL. `.ci/text` runs this, which pytest collects only when it is named."""

import os
import runpy

from helpers import ROOT

import sackson_envs as se

EXAMPLE = str(ROOT / "examples" / "trl_grpo.py")


def test_the_example_trains_for_two_steps(monkeypatch, capsys, tmp_path):
    flags = "--steps 2 --generations 4 --tokens 32 --exam 12 --save"
    monkeypatch.setattr("sys.argv", [EXAMPLE, *flags.split(), str(tmp_path)])
    runpy.run_path(EXAMPLE, run_name="__main__")
    printed = capsys.readouterr().out
    print(printed)
    assert "Before: 12 solved endgames" in printed and "After: 12 solved endgames" in printed
    assert printed.count("'rewards/grade/mean'") == 2
    assert (tmp_path / "model.safetensors").is_file()


def test_a_dataset_takes_the_puzzles_and_its_rows_are_graded(tmp_path):
    example = runpy.run_path(EXAMPLE)
    puzzles, file = se.text.puzzles(5, seed=0), str(tmp_path / "puzzles.parquet")
    example["Dataset"].from_list(puzzles).to_parquet(file)
    rows = example["Dataset"].from_parquet(file, cache_dir=str(tmp_path))[:]
    best = [max(puzzle["margins"], key=puzzle["margins"].get) for puzzle in puzzles]
    completions = [[{"role": "assistant", "content": move}] for move in best]
    assert example["grade"](completions, **rows) == [1] * 5


def test_the_example_keeps_one_of_several_gpus(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,3")
    runpy.run_path(EXAMPLE)
    assert os.environ["CUDA_VISIBLE_DEVICES"] == "2"


def test_a_model_without_a_pad_token_takes_the_exam():
    example, name = runpy.run_path(EXAMPLE), "HuggingFaceTB/SmolLM2-135M-Instruct"
    tokenizer = example["AutoTokenizer"].from_pretrained(name, padding_side="left", pad_token=None)
    assert tokenizer.pad_token is None
    model = example["AutoModelForCausalLM"].from_pretrained(name, dtype=example["torch"].float32)
    assert len(se.exam(example["bot_of"](model, tokenizer, 2), sample=2).losses) == 2
