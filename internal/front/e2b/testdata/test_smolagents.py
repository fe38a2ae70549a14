from smolagents import ChatMessage, CodeAgent, Model, tool

STEPS = [
    "import pandas as pd\nsales = pd.DataFrame({'n': units})\nprint(double(sales.n.sum()))",
    "final_answer({'total': int(sales.n.sum()), 'text': 'é' * 20000})",
]


@tool
def double(n: int) -> int:
    """Doubles a number.

    Args:
        n: The number.
    """
    return 2 * n


class Scripted(Model):
    def generate(self, messages, **_):
        self.prompts.append(str(messages[-1].content))
        return ChatMessage("assistant", f"<code>\n{STEPS[len(self.prompts) - 1]}\n</code>")


def test_a_code_agent_works_unchanged():
    model = Scripted()
    model.prompts = []
    with CodeAgent(
        [double],
        model,
        executor_type="e2b",
        additional_authorized_imports=["pandas"],
        max_steps=2,
        verbosity_level=-1,
    ) as agent:
        assert agent.run("Add them up.", additional_args={"units": [1, 2, 3]}) == {
            "total": 6,
            "text": "é" * 20000,
        }
    assert "12" in model.prompts[1]
