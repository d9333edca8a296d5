"""Which axes a call of `denoise` would use as shared ones, without the work of the call."""

from besovfit._api import backends, call, labelled
from besovfit._data.request import Request
from besovfit._data.samples import Samples
from besovfit._data.workers import thread_count
from besovfit._denoise.sharing import choice
from besovfit._noise.rician import as_additive
from besovfit._noise.stated import as_noise


def shared_axes(request: Request, options: call.Options) -> list[int]:
    """One for each member of the batch that has one."""
    threads = thread_count(options.threads)
    bare = labelled.bare(request, threads)
    samples = Samples.of(bare, threads)
    noise, plan = as_noise(bare.sigma, samples, threads), call.plan_of(samples, options, None)
    reader = backends.reader(samples.values, threads)
    chosen = choice.choices(samples, noise and as_additive(noise), plan, reader)
    return choice.axes_of(chosen, samples.layout)
