#include "data/draws/draws_file.h"
#include "model/numeric/random.h"
#include "tests/support/support.h"

static rcal_draws draws;
static rcal_notes notes;
static rcal_error error;

static void release(void) {
    rcal_draws_free(&draws);
    rcal_notes_free(&notes);
}

TestSuite(draws_file, .fini = release);

static rcal_status read_texts(const char *first, const char *second) {
    release();
    const char *paths[] = {test_write("a.csv", first), second ? test_write("b.csv", second) : NULL};
    return rcal_draws_read(paths, second ? 2 : 1, &draws, &notes, &error);
}

static void assert_two_chains_of_two(const char *first, const char *second) {
    cr_assert_eq(read_texts(first, second), RCAL_OK, "%s: %s", first, error.message);
    cr_assert(draws.chains == 2 && draws.length == 2 && draws.columns == 2, "%s", first);
    const double a[] = {1.5, 2.5, 3.5, 4.5}, b[] = {-1, -2, -3, -4};
    cr_assert_arr_eq(rcal_draws_find(&draws, "a"), a, sizeof a, "%s", first);
    cr_assert_arr_eq(rcal_draws_find(&draws, "B"), b, sizeof b, "%s", first);
}

static void assert_refused(const char *first, const char *second, const char *message) {
    cr_assert_neq(read_texts(first, second), RCAL_OK, "%s", first);
    assert_contains(error.message, message);
    cr_assert_null(draws.values);
}

Test(draws_file, values_and_names_read_back_exactly) {
    static const char *const names[] = {"beta[a,\"b\"]", "=SUM(1)", "Sigma", "x y;z", "lp__"};
    rcal_draws written;
    assert_ok(rcal_draws_create(&written, 5, 3, 50, &error), error);
    rcal_random random = rcal_random_seed(test_seed(1), 0);
    for (size_t column = 0; column < 5; column++)
        snprintf(written.names[column], RCAL_NAME_SIZE, "%s", names[column]);
    for (size_t i = 0; i < 750; i++)
        written.values[i] = rcal_random_normal(&random) * exp(30 * rcal_random_normal(&random));
    written.values[0] = NAN;
    written.values[1] = INFINITY;
    written.values[749] = -INFINITY;
    const char *path = test_path("draws.csv");
    assert_ok(rcal_draws_write(path, &written, &error), error);
    assert_ok(rcal_draws_read(&path, 1, &draws, &notes, &error), error);
    cr_assert(draws.columns == 5 && draws.chains == 3 && draws.length == 50 && notes.count == 0);
    cr_assert_arr_eq(draws.names, written.names, 5 * sizeof *draws.names);
    cr_assert(isnan(draws.values[0]));
    cr_assert_arr_eq(draws.values + 1, written.values + 1, 749 * sizeof(double));
    rcal_draws_free(&written);
}

Test(draws_file, ordinary_spellings_give_the_same_draws) {
    static const char *const spellings[] = {
        "chain,draw,a,B\n1,1,1.5,-1\n1,2,2.5,-2\n2,1,3.5,-3\n2,2,4.5,-4\n",
        "\xef\xbb\xbf\"Chain\";\"Draw\";a;B\r\n1;1;1,5;-1\r\n1;2;2,5;-2\r\n2;1;3,5;-3\r\n2;2;4,5;-4\r\n",
        "B\tdraw\ta\tchain\n-4\t1\t4.5\t1\n-1\t0\t1.5\t0\n-3\t0\t3.5\t1\n-2\t1\t2.5\t0",
        "My fit\n\nchain  a    B\n1      1.5  -1\n2      3.5  -3\n# half\n1      2.5  -2\n2      4.5  -4\n",
        "chain,draw,a,B\n1,1,1.5,-1\n1,2,2.5,-2\n2,1,3.5,-3\n2,2,4.5,-4\n\nTotal: 4 draws\n",
        ("chain__,iter__,draw__,a,B\n1.0,1.0,1.0,1.5,-1\n1.0,2.0,2.0,2.5,-2\n2.0,1.0,3.0,3.5,-3\n2.0,2.0,4.0,"
         "4.5,-4\n"),
        ("\"\",\"a\",\"B\",\".chain\",\".iteration\",\".draw\"\n\"1\",1.5,-1,1,1,1\n\"2\",2.5,-2,1,2,2\n"
         "\"3\",3.5,-3,2,1,3\n\"4\",4.5,-4,2,2,4\n")};
    for (size_t i = 0; i < RCAL_COUNT(spellings); i++)
        assert_two_chains_of_two(spellings[i], NULL);
    assert_two_chains_of_two(
        "Chain__,Iter__,Draw__,a,B\n1,1,1,1.5,-1\n1,2,2,2.5,-2\n2,1,3,3.5,-3\n2,2,4,4.5,-4\n", NULL);
    assert_two_chains_of_two("chain,a,B\n1,1.5,-1\n1,2.5,-2\n", "B,a,chain\n-3,3.5,1\n-4,4.5,1\n");
}

Test(draws_file, cmdstan_files_lose_their_warm_up) {
    const char *saved =
        "# method = sample (Default)\n#     num_warmup = 5\n#     save_warmup = true\n"
        "#     thin = 2\n#             max_depth = 7\na,B\n9,9\n9,9\n9,9\n"
        "# Adaptation terminated\n# 0.5, 0.7\n1.5,-1\n2.5,-2\n# \n#  Elapsed Time: 1 seconds\n";
    assert_two_chains_of_two(saved, "#  num_warmup = 5\n#  save_warmup = 0 (Default)\na,B\n3.5,-3\n4.5,-4\n");
    assert_contains(notes.items[0].text, "a.csv: left out 3 rows of saved warm-up");
    release();
    rcal_draws_file file;
    assert_ok(rcal_draws_open(TEST_WORDS(test_path("a.csv")), 1, &file, NULL, &error), error);
    cr_assert(file.tree_depth_limit == 7 && !file.approximation);
    rcal_draws_close(&file);
}

Test(draws_file, a_column_of_text_is_left_out_by_name) {
    assert_two_chains_of_two("model,chain,a,B,note\nx,1,1.5,-1,\nx,1,2.5,-2,ok\nx,2,3.5,-3,\nx,2,4.5,-4,ok\n",
                             NULL);
    assert_two_chains_of_two("a,run,B\n1.5,one,-1\n2.5,one,-2\n", "a,run,B\n3.5,two,-3\n4.5,two,-4\n");
    assert_contains(notes.items[0].text, "a.csv: left out the column 'run', which holds text");
    assert_refused("chain,a\nx,1\ny,2\n", NULL, "a.csv:2: chain must be a whole number");
    assert_refused("chain,a\n1,oops\n1,2\n1,3\n", NULL, "a.csv:2: a must be a number, not 'oops'");
    assert_ok(read_texts("a,divergent__\n1,False\n2,True\n", NULL), error);
    cr_assert_arr_eq(rcal_draws_find(&draws, "divergent__"), ((double[]){0, 1}), 2 * sizeof(double));
}

Test(draws_file, a_variable_may_be_named_draw) {
    static const char *const files[] = {"lp__,draw\n-1,1\n-2,0\n-3,1\n",
                                        "chain__,iter__,draw__,draw\n1,1,1,1\n1,2,2,0\n1,3,3,1\n",
                                        "chain,draw,draw\n1,1,1\n1,3,1\n1,2,0\n"};
    for (size_t i = 0; i < RCAL_COUNT(files); i++) {
        assert_ok(read_texts(files[i], NULL), error);
        cr_assert_arr_eq(rcal_draws_find(&draws, "draw"), ((double[]){1, 0, 1}), 3 * sizeof(double));
    }
    assert_ok(read_texts("chain,draw,a\n1,0.7,1\n1,0.2,2\n", NULL), error);
    cr_assert_arr_eq(draws.values, ((double[]){0.7, 0.2, 1, 2}), 4 * sizeof(double));
}

/* Wide enough that most rows pass through the temporary file, and written in reverse. */
Test(draws_file, any_columns_of_a_large_file_load_in_order) {
    enum { COLUMNS = 3000, LENGTH = 250 };
    const char *path = test_path("wide.csv");
    FILE *stream = fopen(path, "w");
    fputs("chain,draw", stream);
    for (int column = 0; column < COLUMNS; column++)
        fprintf(stream, ",x%d", column);
    for (int row = 2 * LENGTH; row-- > 0;) {
        fprintf(stream, "\n%d,%d", row / LENGTH, row % LENGTH);
        for (int column = 0; column < COLUMNS; column++)
            fprintf(stream, ",%d", column * 2 * LENGTH + row);
    }
    fclose(stream);
    rcal_draws_file file;
    assert_ok(rcal_draws_open(&path, 1, &file, NULL, &error), error);
    size_t columns[200];
    rcal_random random = rcal_random_seed(test_seed(2), 0);
    for (size_t i = 0; i < RCAL_COUNT(columns); i++)
        columns[i] = i < 120 ? COLUMNS - 120 + i : rcal_random_index(&random, COLUMNS);
    assert_ok(rcal_draws_take(&file.source, columns, RCAL_COUNT(columns), &draws, &error), error);
    rcal_draws_close(&file);
    size_t wrong = 0;
    for (size_t i = 0; i < RCAL_COUNT(columns); i++)
        for (size_t row = 0; row < 2 * LENGTH; row++)
            wrong += rcal_draws_column(&draws, i)[row] != (double)(columns[i] * 2 * LENGTH + row);
    cr_assert_eq(wrong, 0);

    setenv("TMPDIR", test_path("absent"), 1);
    cr_assert_eq(rcal_draws_open(&path, 1, &file, NULL, &error), RCAL_IO_FAILURE);
    assert_contains(error.message, "absent: cannot keep the draws there");
}

Test(draws_file, an_empty_cell_is_reported) {
    assert_ok(read_texts("chain,draw,a,b\n1,1,2,3\n1,2,,3\n", NULL), error);
    cr_assert(isnan(draws.values[1]));
    assert_contains(notes.items[0].text, "a.csv:3: an empty cell");
}

Test(draws_file, damage_is_named_by_file_line_and_cause) {
    assert_refused("chain,draw,a\n", NULL, "a.csv");
    assert_refused("1,1,2\n1,2,3\n", NULL, "expected a header");
    assert_refused("chain,draw,a,a\n1,1,2,3\n", NULL, "a.csv:1: two columns are named 'a'");
    assert_refused("chain,draw,a\n1,1,2\n1,2,oops\n", NULL, "a.csv:3");
    assert_refused("chain,draw,a,b\n1,1,2,3\n1,2,2", NULL, "a.csv:3: the row ends after 3 of 4 cells");
    assert_refused("chain,draw,a\n1,1,2\nrestarted\n1,2,3\n", NULL, "a.csv:3: text among the draws");
    assert_refused("chain,draw,a\n1,1,2\n1.5,2,2\n", NULL, "a.csv:3: chain must be a whole number");
    assert_refused("chain,draw,a\n1,1,2\n1,1,3\n", NULL, "a.csv:3: draw 1 of chain 1 is also on line 2");
    assert_refused("a,b\n1,2\n3,4\n", "a,b\n1,2\n", "b.csv:2: this chain has 1 draws");
    assert_refused("a,b\n1,2\n", "a,c\n1,2\n", "b.csv:1: lacks the column 'b'");
    assert_refused("a,b\n1,2\n", "a,b,c\n1,2,3\n", "b.csv:1: has the column 'c'");
    assert_refused(test_format("a,b%0100d\n1,2\n", 0), NULL, "longer than 95 bytes");
}
