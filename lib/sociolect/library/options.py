"""Which of the commands' settings each function on frames takes."""

from sociolect.library.signatures import Keywords
from sociolect.settings.encoder import EmbedSettings, EncoderOptions
from sociolect.settings.estimates import EstimateSettings
from sociolect.settings.inputs import LabelsOptions, PostsOptions
from sociolect.settings.linguistics import AnnotatorOptions
from sociolect.settings.traits import LearningOptions, ScoreSettings, TrainSettings
from sociolect.settings.words import CorrelateSettings, CorrelationOptions, DictionarySettings

READ = Keywords("ReadKeywords", PostsOptions, (PostsOptions,))
FIT = Keywords(
    "FitKeywords",
    TrainSettings,
    (LearningOptions, PostsOptions),
    without=("out_of_fold", "augment", "augment_labels", "sparknlp_jar"),
)
SCORE = Keywords(
    "ScoreKeywords",
    ScoreSettings,
    (PostsOptions, AnnotatorOptions),
    also=("min_words",),
    without=("sparknlp_jar",),
)
LOAD_ENCODER = Keywords(
    "LoadEncoderKeywords", EncoderOptions, (EncoderOptions,), without=("encoder", "precision", "device")
)
EMBED = Keywords("EmbedKeywords", EmbedSettings, (PostsOptions,), also=("level", "precision", "device"))
COUNT = Keywords("CountKeywords", DictionarySettings, (PostsOptions,), also=("level",))
CORRELATE = Keywords(
    "CorrelateKeywords", CorrelateSettings, (CorrelationOptions, LabelsOptions, PostsOptions)
)
ESTIMATE = Keywords("EstimateKeywords", EstimateSettings, (LabelsOptions,), also=("by", "targets"))
