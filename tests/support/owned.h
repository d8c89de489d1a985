/* Things that last until the test's process ends. */
#ifndef RCAL_TESTS_SUPPORT_OWNED_H
#define RCAL_TESTS_SUPPORT_OWNED_H

/* Returns `thing`, which must not be null, and passes it to `release` at exit, newest first. */
void *test_own(void *thing, void (*release)(void *));

#endif
