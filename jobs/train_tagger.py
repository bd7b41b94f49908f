"""spark-submit jobs/train_tagger.py --treebank FILE.conllu --lang en --out TAGGER"""

from sociolect.cli import submit

submit("train-tagger")
