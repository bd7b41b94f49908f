"""A made-up treebank and entity file, small enough to train on in a test."""

import itertools

PEOPLE = ("Ann", "Bob", "Zorblat", "Quix")
PLACES = ("London", "Narnia", "Gondor")
VERBS = (("like", "likes"), ("see", "sees"), ("feed", "feeds"))
NOUNS = (("dog", "dogs"), ("cat", "cats"), ("blorp", "blorps"))


def sentences():
    """Rows of form, lemma, tag, head, relation and entity."""
    for n, (person, place, (verb, verbs), (noun, nouns)) in enumerate(
        itertools.product(PEOPLE, PLACES, VERBS, NOUNS)
    ):
        negation = [("does", "do", "AUX", 4, "aux", "O"), ("not", "not", "PART", 4, "advmod", "O")][
            : n % 2 * 2
        ]
        root = 2 + len(negation)
        yield [
            (person, person, "PROPN", root, "nsubj", "B-PER"),
            *negation,
            (verb if negation else verbs, verb, "VERB", 0, "root", "O"),
            (nouns, noun, "NOUN", root, "obj", "O"),
            ("in", "in", "ADP", root + 3, "case", "O"),
            (place, place, "PROPN", root, "obl", "B-LOC"),
            (".", ".", "PUNCT", root, "punct", "O"),
        ]


def write(folder):
    """The paths of a CoNLL-U file and a BIO file."""
    treebank, entities = [], []
    for sentence in sentences():
        for n, (form, lemma, tag, head, relation, entity) in enumerate(sentence, 1):
            treebank.append(f"{n}\t{form}\t{lemma}\t{tag}\t_\t_\t{head}\t{relation}\t_\t_\n")
            entities.append(f"{form}\t{entity}\n")
        treebank.append("\n")
        entities.append("\n")
    (folder / "toy.conllu").write_text("".join(treebank))
    (folder / "toy.conll").write_text("".join(entities))
    return folder / "toy.conllu", folder / "toy.conll"
