/* The part of `shunt demo` that shows the gateway. */
#ifndef SHUNT_DEMO_DEMO_PIPE_H
#define SHUNT_DEMO_DEMO_PIPE_H

/* Returns the exit status. */
int shunt_demo_pipe(void);

#endif
