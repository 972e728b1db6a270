"""The statements and expressions of one function."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from gibbs_core.compile.lowering.operations import BUILT_IN, ONE, ZERO, Instructions
from gibbs_core.compile.lowering.values import BOOL, INT, NONE, Type, Unsupported, Value, constant, wider
from gibbs_core.compile.runtime.native import STAND_INS

RESULT = "return"  # among the types of a function's variables
GENERATED = "kernel"  # in place of a module's name
_HINTS = """!0 = distinct !{}
!1 = !{!"llvm.loop.parallel_accesses", !0}
!2 = !{!"llvm.loop.vectorize.predicate.enable", i1 true}
!3 = distinct !{!3, !1, !2}
!4 = distinct !{!4, !1, !2, !{!"llvm.loop.interleave.count", i32 2}}
!5 = distinct !{!5, !{!"llvm.loop.vectorize.width", i32 1}, !{!"llvm.loop.interleave.count", i32 1}}
!6 = distinct !{!6, !{!"llvm.loop.interleave.count", i32 1}}"""
_LOOPS = {"independent": "!3", "interleaved": "!4", "briefly": "!5"}


@dataclass(frozen=True, eq=False)
class Definition:
    """A result with no type takes it from what is returned."""

    tree: ast.FunctionDef
    module: str
    scope: Mapping[str, Any]
    result: Type | None = None


def _own_hints(body: list[ast.stmt]) -> str:
    """A model's own loops are compiled while its user waits, so LLVM is asked for fewer copies of them.

    None takes several vectors at a time. One that stores stays scalar, or it would need checks for overlaps too.
    """
    assigned = (s.targets[0] if isinstance(s, ast.Assign) else getattr(s, "target", None) for s in body)
    return _LOOPS["briefly"] if any(isinstance(target, ast.Subscript) for target in assigned) else "!6"


class Linker(Protocol):
    def call(self, caller: Body, function: Any, arguments: list[Any]) -> Value: ...
    def is_function(self, thing: Any) -> bool: ...


class Located(Unsupported):
    """One that already says where."""


class Body(Instructions):
    """Each variable has one type, the widest that it is given. If `types` has `grown`, the body must be redone."""

    def __init__(self, definition: Definition, types: dict[str, Type], linker: Linker) -> None:
        super().__init__()
        self.definition, self.types, self.grown = definition, types, False
        self.callees: dict[Any, None] = {}
        self._linker = linker
        self._slots: dict[str, Type] = {}
        # Most variables are set once. Passing their values on, with no trip through memory, halves the code.
        self._values: dict[str, Value] = {}
        self._stores: list[tuple[str, int]] = []
        self._loaded: set[str] = set()
        self._loops: list[tuple[str, str]] = []  # where `continue` and `break` go
        self._entered: set[str] = set()
        self._labels = 0
        self._block: str | None = "entry"  # None where nothing can reach

    def write(self, parameters: list[Value]) -> list[str]:
        tree = self.definition.tree
        if tree.args.vararg or tree.args.kwarg or tree.args.kwonlyargs or tree.args.posonlyargs or tree.args.defaults:
            raise self._located(tree, "only plain parameters are supported")
        for argument, value in zip(tree.args.args, parameters, strict=True):
            self._set(argument.arg, value)
        self._run(tree.body)
        self._run([ast.Return(lineno=tree.end_lineno or 0)])
        unread = {line for name, line in self._stores if name not in self._loaded}
        slots = (f'%"v.{name}" = alloca {kind.llvm}' for name, kind in self._slots.items() if name in self._loaded)
        return ["entry:", *slots, *(line for k, line in enumerate(self.lines) if k not in unread)]

    def _run(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            try:
                if self._block and isinstance(statement, ast.If | ast.While | ast.For):
                    self._forget(statement)
                    before = dict(self._values)
                    self._statement(statement)
                    self._values = before
                elif self._block:
                    self._statement(statement)
            except Located:
                raise
            except Unsupported as error:
                raise self._located(statement, error) from None

    def _forget(self, part: ast.AST | None) -> None:
        """Whatever a statement may set, at any depth."""
        match part:
            case ast.Name(name):
                self._values.pop(name, None)
            case ast.Assign(inner) | ast.Tuple(inner):
                for each in inner:
                    self._forget(each)
            case ast.AugAssign(target):
                self._forget(target)
            case ast.If() | ast.While() | ast.For():
                for child in (getattr(part, "target", None), *part.body, *part.orelse):
                    self._forget(child)

    def _located(self, statement: ast.stmt, cause: object) -> Located:
        where = f"{self.definition.module}, line {statement.lineno}, in {self.definition.tree.name}"
        return Located(f"{where}: {cause}: {ast.unparse(statement).splitlines()[0]}")

    def _statement(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Assign(targets, source):
                value = self._value(source)
                for target in targets:
                    self._assign(target, value)
            case ast.AugAssign(ast.Subscript(pointer, index), operator, source):
                place = self._element(self._value(pointer), index)
                self._store(place, self.arithmetic(type(operator), self._load(place), self._value(source)))
            case ast.AugAssign(target, operator, source):
                self._assign(target, self.arithmetic(type(operator), self._value(target), self._value(source)))
            case ast.If(test, body, otherwise):
                yes, no, end = self._label(), self._label(), self._label()
                self._branch(self._truth(test), yes, no)
                before = self._values
                for label, statements in ((yes, body), (no, otherwise)):
                    self._values = dict(before)
                    self._begin(label)
                    self._run(statements)
                    self._jump(end)
                self._begin(end)
            case ast.While(test, body, []):
                self._loop(lambda: self._truth(test), lambda: self._run(body), lambda: None, "")
            case ast.For(target, ast.Call(ast.Name("range"), [_, *_] as limits, []), body, []) if len(limits) <= 3:
                ends = [self.widen(self._value(limit), INT) for limit in limits]
                self._count(target, ends, body, _own_hints(body) if self.definition.module == GENERATED else "")
            case ast.For(target, ast.Call(ast.Name(kind), [_, _] as limits, []), body, []) if kind in _LOOPS:
                ends = [self.widen(self._value(limit), INT) for limit in limits]
                self._count_independently(target, ends, body, _LOOPS[kind])
            case ast.For(target, members, body, []):
                end = self._label()
                for member in self.unpack(self._value(members)):
                    if self._block:
                        self._forget(statement)  # the last turn may have been cut short
                        self._loops.append((self._label(), end))
                        self._assign(target, member)
                        self._run(body)
                        self._begin(self._loops.pop()[0])
                self._begin(end)
            case ast.Continue() | ast.Break() if self._loops:
                self._jump(self._loops[-1][isinstance(statement, ast.Break)])
            case ast.Return(source):
                value = self._value(source) if source else constant(None)
                result = self.definition.result
                value = self.widen(value, result) if result else self._fit(RESULT, value)
                self.lines.append("ret void" if value.type is NONE else f"ret {value}")
                self._block = None
            case ast.Expr(ast.Call() as call):
                self._value(call)
            case ast.Pass() | ast.Expr(ast.Constant()):
                pass
            case _:
                raise Unsupported("this kind of statement is not supported")

    def _count(self, target: ast.expr, limits: list[Value], body: list[ast.stmt], hints: str) -> None:
        start, stop, step = [ZERO, *limits, ONE] if len(limits) == 1 else [*limits, ONE][:3]
        counter = self._label().replace("b", "count.")
        self._store_as(counter, start)

        def more() -> Value:
            rising = self.compare(ast.Lt, self._get(counter), stop)
            if step is ONE:
                return rising
            return self.select(self.compare(ast.Gt, step, ZERO), rising, self.compare(ast.Gt, self._get(counter), stop))

        def each() -> None:
            self._assign(target, self._get(counter))
            self._run(body)

        def advance() -> None:
            self._store_as(counter, self.arithmetic(ast.Add, self._get(counter), step))

        self._loop(more, each, advance, hints)

    def _count_independently(self, target: ast.expr, limits: list[Value], body: list[ast.stmt], hints: str) -> None:
        """LLVM is told that the turns share no memory, and to mask the last few in place of a second, scalar loop.

        When it inlines a call that is so marked, it marks the loads and stores that take its place.
        """
        begin = len(self.lines)
        self._count(target, limits, body, hints)
        for k in range(begin, len(self.lines)) if hints != _LOOPS["briefly"] else ():
            if re.match(r"(\S+ = )?(store|load|call) ", self.lines[k]):
                self.lines[k] += ", !llvm.access.group !0"
                self.declarations[_HINTS] = None

    def _loop(
        self, more: Callable[[], Value], each: Callable[[], None], advance: Callable[[], None], hints: str
    ) -> None:
        head, inside, onward, end = (self._label() for _ in range(4))
        self._begin(head)
        self._branch(more(), inside, end)
        self._begin(inside)
        self._loops.append((onward, end))
        each()
        self._loops.pop()
        self._begin(onward)
        if self._block:
            advance()
            self._jump(head)
            if hints:
                self.lines[-1] += f", !llvm.loop {hints}"
                self.declarations[_HINTS] = None
        self._begin(end)

    def _label(self) -> str:
        self._labels += 1
        return f"b{self._labels}"

    def _begin(self, label: str) -> None:
        """The block before falls through to this one."""
        self._jump(label)
        if label in self._entered:
            self.lines.append(f"{label}:")
            self._block = label

    def _jump(self, label: str) -> None:
        if self._block:
            self.lines.append(f"br label %{label}")
            self._entered.add(label)
            self._block = None

    def _branch(self, condition: Value, yes: str, no: str) -> None:
        if condition.text == "true":
            self._jump(yes)
        else:
            self.lines.append(f"br {condition}, label %{yes}, label %{no}")
            self._entered |= {yes, no}
            self._block = None

    def _assign(self, target: ast.expr, value: Value) -> None:
        match target:
            case ast.Name(name):
                self._set(name, value)
            case ast.Subscript(pointer, index):
                self._store(self._element(self._value(pointer), index), value)
            case ast.Tuple(targets) if len(targets) == len(value.type.parts):
                for each, part in zip(targets, self.unpack(value), strict=True):
                    self._assign(each, part)
            case _:
                raise Unsupported(f"{value.type} cannot be assigned to {ast.unparse(target)}")

    def _fit(self, name: str, value: Value) -> Value:
        before = self.types.setdefault(name, value.type)
        if before is value.type:
            return value
        self.types[name] = wider(before, value.type)
        self.grown |= self.types[name] != before
        return self.widen(value, self.types[name])

    def _set(self, name: str, value: Value) -> None:
        self._values[name] = self._store_as(name, value)

    def _store_as(self, name: str, value: Value) -> Value:
        if value.type is NONE:
            raise Unsupported("None cannot be kept")
        value = self._fit(name, value)
        self._slots[name] = value.type
        self._stores.append((name, len(self.lines)))
        self.lines.append(f'store {value}, ptr %"v.{name}"')
        return value

    def _get(self, name: str) -> Value:
        if name in self._values:
            return self._values[name]
        self._loaded.add(name)
        return self._load(Value(self._slots[name], f'%"v.{name}"'))

    def _element(self, pointer: Value, index: ast.expr) -> Value:
        """Its address, with the type of what is there."""
        if pointer.type.name != "pointer":
            raise Unsupported(f"{pointer.type} cannot be indexed in this way")
        kind = pointer.type.parts[0]
        return self.emit(kind, f"getelementptr inbounds {kind.llvm}, {pointer}, {self.widen(self._value(index), INT)}")

    def _load(self, place: Value) -> Value:
        return self.emit(place.type, f"load {place.type.llvm}, ptr {place.text}")

    def _store(self, place: Value, value: Value) -> None:
        self.lines.append(f"store {self.widen(value, place.type)}, ptr {place.text}")

    def _truth(self, e: ast.expr) -> Value:
        if isinstance(e, ast.BoolOp):
            return self._logic(e.op, e.values, self._truth)
        return self.convert(self._value(e), to=BOOL)

    def _value(self, e: ast.expr) -> Value:
        match e:
            case ast.Name(name) if name in self._slots:
                return self._get(name)
            case ast.BinOp(left, operator, right):
                return self.arithmetic(type(operator), self._value(left), self._value(right))
            case ast.Subscript(whole, index):
                value = self._value(whole)
                if value.type.name == "tuple":
                    return self._member(self.unpack(value), index)
                return self._load(self._element(value, index))
            case ast.Call(function, arguments, []):
                return self._call(self._operand(function), [self._operand(argument) for argument in arguments])
            case ast.Constant(fixed):
                return constant(fixed)
            case ast.Name() | ast.Attribute():
                return self.fixed(self._global(e))
            case ast.UnaryOp(ast.USub(), operand):
                return self.negative(self._value(operand))
            case ast.UnaryOp(ast.Not(), operand):
                return self.arithmetic(ast.BitXor, self._truth(operand), constant(True))
            case ast.Compare(left, relations, others):
                return self._chain(self._value(left), relations, others)
            case ast.BoolOp(operator, operands):
                return self._logic(operator, operands, self._value)
            case ast.IfExp(test, then, otherwise):
                return self._either(self._truth(test), lambda: self._value(then), lambda: self._value(otherwise))
            case ast.Tuple(parts):
                return self.pack([self._value(part) for part in parts])
        raise Unsupported(f"the expression {ast.unparse(e)} is not supported")

    def _member(self, parts: list[Value], index: ast.expr) -> Value:
        try:
            if isinstance(index, ast.Slice):
                ends = (ast.literal_eval(end) if end else None for end in (index.lower, index.upper, index.step))
                return self.pack(parts[slice(*ends)])
            return parts[ast.literal_eval(index)]
        except (ValueError, IndexError):
            raise Unsupported("a tuple's index must be written as a number, within its length") from None

    def _chain(self, left: Value, relations: list[ast.cmpop], others: list[ast.expr]) -> Value:
        right = self._value(others[0])
        holds = self.compare(type(relations[0]), left, right)
        if len(others) == 1:
            return holds
        return self._either(holds, lambda: self._chain(right, relations[1:], others[1:]), lambda: holds)

    def _logic(self, operator: ast.boolop, operands: list[ast.expr], read: Callable[[ast.expr], Value]) -> Value:
        first = read(operands[0])
        if len(operands) == 1:
            return first
        arms = [lambda: self._logic(operator, operands[1:], read), lambda: first]
        return self._either(self.convert(first, to=BOOL), *(arms if isinstance(operator, ast.And) else arms[::-1]))

    def _either(self, condition: Value, *arms: Callable[[], Value]) -> Value:
        """Only the arm that is chosen is worked out."""
        yes, no, end, name = self._label(), self._label(), self._label(), self._label().replace("b", "either.")
        self._branch(condition, yes, no)
        for label, arm in zip((yes, no), arms, strict=True):
            self._begin(label)
            if self._block:
                self._store_as(name, arm())
                self._jump(end)
        self._begin(end)
        return self._get(name)

    def _global(self, e: ast.expr) -> Any:
        try:
            match e:
                case ast.Name(name) if name not in self._slots:
                    return self.definition.scope[name]
                case ast.Attribute(owner, name):
                    return getattr(self._global(owner), name)
        except (KeyError, AttributeError):
            raise Unsupported(f"{ast.unparse(e)} is not defined") from None
        raise Unsupported(f"{ast.unparse(e)} has no attributes")

    def _operand(self, e: ast.expr) -> Any:
        """A value, or a function that is given by name."""
        if isinstance(e, ast.Attribute) or (isinstance(e, ast.Name) and e.id not in self._slots):
            thing = self._global(e)
            return thing if callable(thing) or self._linker.is_function(thing) else self.fixed(thing)
        return self._value(e)

    def _call(self, function: Any, arguments: list[Any]) -> Value:
        function = function if isinstance(function, Value) else STAND_INS.get(function, function)
        if isinstance(function, Value) or function not in BUILT_IN:
            return self._linker.call(self, function, arguments)
        try:
            return BUILT_IN[function](self, *arguments)
        except (TypeError, AttributeError):
            raise Unsupported(f"{function.__name__} does not take these arguments") from None
