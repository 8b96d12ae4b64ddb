from .commands import check as check
from .commands import example as example
from .commands import init as init
from .commands import pin as pin
from .commands import render as render
