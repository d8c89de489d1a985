/* Things that last until the test's process ends. */
#pragma once

/* Returns `thing`, which must not be null, and passes it to `release` at exit, newest first. */
void *test_own(void *thing, void (*release)(void *));
