"""Why a measure is empty. docs/warnings.md explains each sentence."""


class UnmeasurableError(Exception):
    """Ends one measure, never the measuring. Its text is one of the sentences below."""


NO_MASK = "{} has no mask."
NOT_IN_VIEW = "{} is not in view."
CUT = "{} is not wholly in view."
BESIDE = "{} lies beside the scan's slices."
MISSHAPEN = "The mask of {} is too irregular to measure."
UNLIKE_PLATES = "The endplates at {} differ too much in length for their corners to be trusted."
METAL = "{} holds metal."
VOID = "A signal void, as from metal or cement, hides {}."
NO_USUAL_SHAPE = "{} has only one endplate to measure from."
NO_NEIGHBOUR = "No neighbour of {} can be measured."
NOT_CT = "The scan is no CT in Hounsfield units."
NO_BRIGHT_FLUID = "The scan is no MRI with bright fluid."
TOO_NARROW = "The scan does not show the whole width of the spine."
TOO_SHORT = "The scan shows fewer than three whole vertebrae."
NO_SCAN = "The scan was not given."
