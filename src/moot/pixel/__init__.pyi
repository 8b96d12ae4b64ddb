from .commands import play as play
from .commands import table as table
from .commands import train as train
