"""How blind calls fare on a matrix of scenes by noises, beside calls that are told the noise.

The scenes and noises share no code with training/, and the kinds marked as held out must stay out
of every fitting.

A scene that has a noise's own distribution cannot be told from that noise, and is left out:

- a stationary random texture that is white or barely blurred;
- equal dots scattered at a constant rate, which are sparse counts;
- an even staircase, which is a rounded ramp.
"""
