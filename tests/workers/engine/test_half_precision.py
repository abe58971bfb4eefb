"""bf16 against fp32: emulated on the CPU, and on a GPU where there is one."""

import pytest
import torch

from packgate_workers.engine.generate import Decoder, Request, generate
from packgate_workers.engine.model import Model
from packgate_workers.engine.runtime import Runtime
from packgate_workers.engine.train import Example, Trainer

NO_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no GPU.")
DEVICES = ["cpu", pytest.param("cuda", marks=[pytest.mark.cuda, NO_GPU])]


@pytest.mark.parametrize("device", DEVICES)
def test_bf16_gives_nearly_the_answers_loss_and_gradients_of_fp32(knowing, device):
    def measured(runtime):
        model = Model(knowing(range(19), dtype=torch.bfloat16), runtime)
        prompts = [model.tokenizer.prompt([{"role": "user", "content": f"ask k{n}"}]) for n in range(30)]
        answers = {out.index: out.text for out in generate(model, list(map(Request, prompts)), Decoder(4))}
        trainer = Trainer(model, rank=4, alpha=8, layers="all", seed=0)
        rows = [Example(one.tokens, [5, 70 + n, 2], margin=n % 2) for n, one in enumerate(prompts)]
        loss = trainer.backward(rows).item()
        weights = [weight for weight in model.network.parameters() if weight.requires_grad]
        return answers, loss, torch.cat([weight.grad.flatten().cpu() for weight in weights])

    exact, half = measured(Runtime("cpu", "float32")), measured(Runtime(device, "bfloat16"))
    assert (half[0], half[1]) == (exact[0], pytest.approx(exact[1], rel=0.02))
    assert (half[2] - exact[2]).norm() < 0.1 * exact[2].norm()
