"""The examples that each command's help starts with, and the groups in which it lists its flags."""

# Each example is a purpose and a command line. A test runs them all.
EXAMPLES = {
    "fastnb": {
        "Learn from a file with the columns text and label": "fastnb train tickets.csv -o model.fnb",
        "Label new documents": "fastnb predict model.fnb new.csv --keep text",
        "See the examples and flags of a command": "fastnb train --help",
    },
    "train": {
        "Learn from a file with the columns text and label": "fastnb train tickets.csv -o model.fnb",
        "Name the columns": "fastnb train export.csv --text body --label team -o teams.fnb",
        "Answer only when sure enough to be 90% right": (
            "fastnb train tickets.csv --precision 0.9 -o sure.fnb"
        ),
    },
    "predict": {
        "Print each text with its label": "fastnb predict model.fnb new.csv --keep text",
        "Write the two likeliest labels to a file": "fastnb predict model.fnb new.csv --top-k 2 -o out.csv",
        "Label one line of text": 'echo "I was charged twice" | fastnb predict model.fnb',
    },
    "filter": {
        "Keep the records of one class": "fastnb filter model.fnb new.csv --class billing -o billing.csv",
        "Keep the tenth that is most like it": (
            "fastnb filter model.fnb new.csv --class billing --top-fraction 0.1"
        ),
    },
    "evaluate": {
        "Measure a model, and list its mistakes": "fastnb evaluate model.fnb test.csv --errors mistakes.csv",
        "Test whether it beats another model": "fastnb evaluate model.fnb test.csv --baseline old.fnb",
        "Store a threshold for 90% precision": (
            "fastnb evaluate model.fnb test.csv --precision 0.9 --save sure.fnb"
        ),
    },
    "validate": {
        "Cross-validate the default model": "fastnb validate tickets.csv",
        "Train on older records, and test on the newest": (
            "fastnb validate export.csv --text body --label team --time created"
        ),
    },
    "audit": {
        "Show the five most doubtful labels": "fastnb audit tickets.csv --top 5",
        "Write every record, the most doubtful first": "fastnb audit tickets.csv -o suspects.csv",
    },
    "explain": {
        "See why a text gets its label": 'fastnb explain model.fnb "I was charged twice"',
        "See the words that mark a class": "fastnb explain model.fnb --label billing",
    },
    "info": {
        "Describe a model": "fastnb info model.fnb",
        "Describe it for a program": "fastnb info model.fnb --json",
    },
    "forget": {
        "Take out documents that the model learnt": "fastnb forget model.fnb withdrawn.csv -o smaller.fnb",
        "Take out a text that it learnt as billing": (
            "fastnb forget model.fnb withdrawn.txt --as billing -o smaller.fnb"
        ),
    },
    "merge": {
        "Combine two models": "fastnb merge june.fnb july.fnb -o summer.fnb",
        "Combine only their counts": "fastnb merge june.fnb july.fnb --no-refine -o counts.fnb",
    },
    "relabel": {
        "Rename a class": "fastnb relabel model.fnb bug=engineering -o renamed.fnb",
        "Join two classes": "fastnb relabel model.fnb billing=office account=office -o joined.fnb",
    },
    "compact": {
        "Keep every term, with rounded weights": "fastnb compact model.fnb -o small.fnb",
        "Keep as many terms as fit in 2 MB": "fastnb compact model.fnb --max-size 2MB -o small.fnb",
    },
}

# A command's help shows the flags that are in none of its groups first, and then each group in turn.
_READING = {
    "Reading the input": "--text --label --multi-label --label-delimiter --format --delimiter --no-header "
    "--quoting --encoding --encoding-errors --missing --skip-bad-rows --exact-labels"
}
_TRAINING = {
    "Reading the input": "--label-delimiter --format --delimiter --no-header --quoting --encoding "
    "--encoding-errors --exact-labels",
    "Learning with few labels or none": "--as --against --against-text --unlabelled --teacher --describe",
    "Tables": "--ignore --column --missing",
    "Turning text into terms": "--analyzer --ngram-range --lowercase --symbols --min-length --stop-words "
    "--stemmer",
    "Dropping terms": "--min-count --min-df --drop-top --max-features --max-memory",
    "Adjusting the model": "--scoring --fit-prior --class-prior --calibrate --blend --size-penalty "
    "--random-state",
    "Running the job": "--scheduler --overwrite",
    "Plain Naive Bayes (these settings select it in place of the default model)": "--model --smoothing "
    "--weighting --rule --entropy-power",
}
_VALIDATING = {"The report": "--json --class --precision --errors --keep --plot", **_TRAINING}


def flag_groups(command: str) -> dict[str, list[str]]:
    """Return the title and the flags of each group in a command's help."""
    groups = {"train": _TRAINING, "validate": _VALIDATING, "explain": {}, "merge": {}, "relabel": {}}
    return {title: flags.split() for title, flags in groups.get(command, _READING).items()}
