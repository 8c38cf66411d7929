"""TRL's GRPOTrainer trains a language model on THRUST's puzzles. Needs `pip install trl`.

The model takes the exam before and after. The defaults are for one GPU. On a CPU, try
`--steps 2 --generations 4 --tokens 32 --exam 12`. The default model is small enough for that, but
too small to earn a reward: to train in earnest, give a `--model` that sometimes boxes a legal move.
"""

import argparse
import os
import tempfile

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # TRL would report each run.
if "LOCAL_RANK" not in os.environ:  # Without a launcher, GRPOTrainer refuses several visible GPUs.
    os.environ["CUDA_VISIBLE_DEVICES"] = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]

import torch
from datasets import Dataset
from transformers import AutoModelForCausalLM, AutoTokenizer
from trl import GRPOConfig, GRPOTrainer

import sackson_envs as se


def as_chat(prompt):
    return [{"role": "user", "content": prompt}]


def grade(completions, position, margins, **_):
    """TRL passes each of the dataset's columns by its name."""
    rows = zip(completions, position, margins, strict=True)
    return [se.text.grade({"position": p, "margins": m}, reply) for reply, p, m in rows]


def bot_of(model, tokenizer, tokens, batch=16):
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token

    def replies(prompts):
        model.eval()
        texts = []
        for first in range(0, len(prompts), batch):
            chats = [as_chat(prompt) for prompt in prompts[first : first + batch]]
            inputs = tokenizer.apply_chat_template(
                chats, add_generation_prompt=True, padding=True, return_tensors="pt"
            ).to(model.device)
            output = model.generate(
                **inputs,
                max_new_tokens=tokens,
                do_sample=False,
                use_cache=True,
                pad_token_id=tokenizer.pad_token_id,
            )
            new = output[:, inputs["input_ids"].shape[1] :]
            texts += tokenizer.batch_decode(new, skip_special_tokens=True)
        return texts

    return se.text.player(replies, model.name_or_path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--steps", type=int, default=500, help="each takes one puzzle")
    parser.add_argument("--generations", type=int, default=8, help="replies to each puzzle")
    parser.add_argument("--tokens", type=int, default=128, help="the most in a reply")
    parser.add_argument("--exam", type=int, help="take only so many of the exam's positions")
    parser.add_argument("--save", help="a folder for the trained model")
    args = parser.parse_args()

    on_gpu = torch.cuda.is_available()
    tokenizer = AutoTokenizer.from_pretrained(args.model, padding_side="left")
    model = AutoModelForCausalLM.from_pretrained(args.model, dtype=torch.float32)
    bot = bot_of(model.to("cuda" if on_gpu else "cpu"), tokenizer, args.tokens)
    print(f"Before: {se.exam(bot, sample=args.exam)}")

    puzzles = Dataset.from_list(se.text.puzzles(args.steps, seed=0))
    with tempfile.TemporaryDirectory() as folder:
        config = GRPOConfig(
            folder,
            max_steps=args.steps,
            num_generations=args.generations,
            per_device_train_batch_size=args.generations,
            max_completion_length=args.tokens,
            learning_rate=1e-5,
            use_cpu=not on_gpu,
            bf16=on_gpu,
            activation_checkpointing=False,
            logging_steps=max(args.steps // 50, 1),
            save_strategy="no",
            report_to="none",
        )
        chats = puzzles.map(lambda puzzle: {"prompt": as_chat(puzzle["prompt"])})
        trainer = GRPOTrainer(model, grade, config, chats, processing_class=tokenizer)
        trainer.train()
        if args.save:
            trainer.save_model(args.save)
    print(f"After: {se.exam(bot, sample=args.exam)}")


if __name__ == "__main__":
    main()
