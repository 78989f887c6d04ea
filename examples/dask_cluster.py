"""Train and classify on Dask clusters of 1, 2 and 4 local workers. Needs dask[distributed].

python examples/dask_cluster.py SPAM_DIRECTORY HAM_DIRECTORY MAIL_TO_CLASSIFY

The workers parse, tokenize and count the mail, and need not see its files. For a real cluster,
give `Client` its address, and install naivebayes on the workers.
"""

import sys
from collections import Counter
from time import perf_counter

from distributed import Client, LocalCluster

from naivebayes import Predictor


def main(spam_directory: str, ham_directory: str, mail: str) -> None:
    cluster = LocalCluster(
        host="127.0.0.1", n_workers=0, threads_per_worker=1, dashboard_address=None
    )
    with cluster, Client(cluster) as client:
        executor = client.get_executor(pure=False)
        for worker_count in 1, 2, 4:
            cluster.scale(worker_count)
            client.wait_for_workers(worker_count)
            start_time = perf_counter()
            predictor = Predictor(spam_directory, ham_directory, executor=executor)
            seconds = perf_counter() - start_time
            labels = Counter(v.label for v in predictor.classify_many(mail, executor=executor))
            print(f"{worker_count} workers: trained in {seconds:.1f} s; {sorted(labels.items())}")


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
