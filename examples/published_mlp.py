"""A small sigmoid network on Spambase by 4-fold cross-validation, beside the published result.

python examples/published_mlp.py CORPORA/tables/spambase.data [TENSORBOARD_DIRECTORY]
"""

import sys
from pathlib import Path
from statistics import fmean

from sklearn.model_selection import StratifiedKFold

from naivebayes.baselines import create
from naivebayes.baselines.spambase import read_spambase
from naivebayes.evaluation.metrics import measure

if len(sys.argv) not in (2, 3):
    sys.exit(__doc__)
rows, labels = read_spambase(sys.argv[1])
folds = StratifiedKFold(4, shuffle=True, random_state=1).split(rows, labels)

accuracies = []
for fold, (train, test) in enumerate(folds, 1):
    mlp = create("mlp", logs=Path(sys.argv[2], f"fold-{fold}") if len(sys.argv) == 3 else None)
    mlp.fit([rows[i] for i in train], [labels[i] for i in train])
    metrics = measure([labels[i] for i in test], mlp.predict([rows[i] for i in test]))
    accuracies.append(metrics.accuracy)
    print(f"fold {fold}     {metrics.accuracy:.4f}  after {len(mlp.model.history):,} epochs")
print(f"mean       {fmean(accuracies):.4f}")
print("published  0.9526")
