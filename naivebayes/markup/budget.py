"""One limit on the work that all the style sheets of a message can cause."""

from dataclasses import dataclass


class BudgetError(Exception):
    pass


@dataclass(slots=True)
class Budget:
    operation_count: int = 2_000_000  # what remains; an operation takes under a microsecond

    def consume_operations(self, operation_count: int) -> None:
        self.operation_count -= operation_count
        if self.operation_count < 0:
            raise BudgetError
