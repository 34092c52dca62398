"""`TensorArray`s and tensor lists. A case fills one, and reads it back."""

import numpy as np
import tensorflow as tf

from tensorflow_generators.draw import Draw, Generator, Outputs
from tensorflow_generators.flow import functional

ops = tf.raw_ops


class Items:
    def __init__(self, d: Draw) -> None:
        self.d, self.shape = d, d.shape(1, 2)
        self.dtype = d.pick([tf.float32, tf.float64, tf.float16, tf.int32, tf.int64, tf.bool])
        if d.op == "TensorListGather":
            # TensorFlow does not check the indices of empty items.
            self.shape = [size or 1 for size in self.shape]
        # TensorFlow's Python fails on a split into no parts.
        self.count = max(min(d.size(), 5), int(d.op == "TensorArraySplitV3"))
        # What the list is told of its items.
        self.told = d.pick([self.shape, self.shape, [None, *self.shape[1:]], None])

    def some(self, *outer: int) -> object:
        return self.d.tensor(self.d.values(self.dtype, [*outer, *self.shape]))

    def index(self, value: object) -> object:
        return self.d.tensor(np.array(value, np.int32))

    def place(self) -> object:
        return self.index(self.d.integer(0, self.count - self.d.chance(0.8)))

    def places(self) -> object:
        return self.index(self.d.rng.permutation(self.count))

    def ragged(self) -> tuple[object, object]:
        """An array to split, and the lengths of its parts."""
        lengths = self.d.rng.integers(0, 3, self.count)
        x = self.d.values(self.dtype, [lengths.sum(), *self.shape[1:]])
        self.told = self.d.pick([[None, *self.shape[1:]], None])
        return self.d.tensor(x), self.d.tensor(lengths)


@functional(False)
def tensor_array(d: Draw) -> Outputs:
    it, grows = Items(d), d.chance(0.3)
    parts = it.ragged() if "Split" in d.op else None
    size = it.index(0 if grows else it.count)
    given = {"clear_after_read": False, "infer_shape": False, "element_shape": it.told}
    array = tf.TensorArray(it.dtype, size, grows, **given)
    if parts:
        array = array.split(*parts)
    elif "Scatter" in d.op or ("Write" not in d.op and d.chance()):
        array = array.scatter(it.places(), it.some(it.count))
    else:
        for place in d.rng.permutation(it.count)[d.chance(0.2) :]:
            array = array.write(it.index(place), it.some())
    if "Read" in d.op:
        return [array.read(it.place())]
    if parts or "Concat" in d.op:
        return [array.concat(), array.size()]
    return [array.gather(it.places()) if d.chance() else array.stack(), array.size()]


def tensor_list(d: Draw) -> Outputs:
    it = Items(d)
    x, lengths = it.ragged() if "Split" in d.op else (it.some(it.count), None)
    sizes = -1 if it.told is None else it.index([-1 if size is None else size for size in it.told])
    shape, dtype = {"element_shape": sizes}, {"element_dtype": it.dtype}
    count = it.index(it.count)
    makers = {
        "EmptyTensorList": lambda: ops.EmptyTensorList(max_num_elements=-1, **shape, **dtype),
        "TensorListFromTensor": lambda: ops.TensorListFromTensor(tensor=x, **shape),
        "TensorListReserve": lambda: ops.TensorListReserve(num_elements=count, **shape, **dtype),
        "TensorListScatter": lambda: ops.TensorListScatter(tensor=x, indices=it.places(), **shape),
        "TensorListScatterV2": lambda: ops.TensorListScatterV2(
            tensor=x, indices=it.places(), num_elements=d.pick([-1, 7]), **shape
        ),
    }
    if lengths is not None:
        made = ops.TensorListSplit(tensor=x, lengths=lengths, **shape)
    else:
        made = makers.get(d.op, d.pick(list(makers.values())))()
    changes = {
        "TensorListPushBack": lambda: ops.TensorListPushBack(input_handle=made, tensor=it.some()),
        "TensorListResize": lambda: ops.TensorListResize(input_handle=made, size=it.place()),
        "TensorListScatterIntoExistingList": lambda: ops.TensorListScatterIntoExistingList(
            input_handle=made, tensor=it.some(it.count), indices=it.places()
        ),
        "TensorListSetItem": lambda: ops.TensorListSetItem(
            input_handle=made,
            index=it.place(),
            item=it.some(),
            resize_if_index_out_of_bounds=d.chance(),
        ),
    }
    changed = changes.get(d.op, d.pick([lambda: made, *changes.values()]))()
    own = {"input_handle": changed, **dtype}
    if d.op == "TensorListPopBack":
        changed, item = ops.TensorListPopBack(**own, **shape)
        results = [item]
    elif d.op == "TensorListGetItem":
        results = [ops.TensorListGetItem(index=it.place(), **own, **shape)]
    elif d.op == "TensorListGather":
        results = [ops.TensorListGather(indices=it.places(), **own, **shape)]
    elif d.op == "TensorListConcatV2":
        results = list(ops.TensorListConcatV2(leading_dims=np.zeros(0, np.int64), **own, **shape))
    elif d.op in ["TensorListConcat", "TensorListSplit"]:
        results = list(ops.TensorListConcat(**own))
    else:
        results = [ops.TensorListStack(**own, **shape)]
    # The list from before the change must be as it was.
    return results + [ops.TensorListLength(input_handle=each) for each in (changed, made)]


def named(prefix: str, verbs: str, suffix: str = "") -> str:
    return " ".join(prefix + verb + suffix for verb in verbs.split(" "))


GENERATORS: dict[str, Generator] = {
    named("TensorArray", " Concat Gather Read Scatter Size Split Write", "V3"): tensor_array,
    named("TensorList", "Concat ConcatV2 FromTensor Gather GetItem Length PopBack"): tensor_list,
    named("TensorList", "PushBack Reserve Resize Scatter ScatterV2 SetItem Split"): tensor_list,
    "EmptyTensorList TensorListScatterIntoExistingList TensorListStack": tensor_list,
}
