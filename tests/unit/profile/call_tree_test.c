#include "profile/flame.h"
#include "support/unit.h"

/* Each letter is a frame. */
static void add(struct call_tree *tree, const char *letters)
{
    char names[8][2] = {{0}};
    struct code_frame frames[8];
    size_t count = 0;
    for (; letters[count] != '\0'; count++) {
        names[count][0] = letters[count];
        frames[count] = (struct code_frame){names[count], 0, true};
    }
    call_tree_add(tree, frames, count);
}

static void fill(struct call_tree *tree, size_t max_nodes)
{
    static const char *const stacks[] = {"pc", "pab", "pa", "q", "pab"};
    call_tree_init(tree, max_nodes);
    for (size_t i = 0; i < UNIT_COUNT(stacks); i++) {
        add(tree, stacks[i]);
    }
    call_tree_finish(tree);
}

static const struct fold_case {
    const char *name;
    size_t max_nodes;
    const char *text;
    uint64_t truncated;
} fold_cases[] = {
    {"with room", 5, "p;a 1\np;a;b 2\np;c 1\nq 1\n", 0},
    {"over the limit", 3, "[truncated] 1\np;a 1\np;a;[truncated] 2\np;c 1\n", 3},
};

static void folds_in_order(void **state)
{
    const struct fold_case *row = *state;
    struct call_tree tree;
    struct buffer text = {0};
    fill(&tree, row->max_nodes);
    for (const struct call_node *node = &tree.root; node != NULL; node = call_tree_next(node)) {
        call_tree_append_folded(&text, node);
    }
    assert_string_equal(text.data, row->text);
    assert_int_equal(tree.truncated, row->truncated);
    buffer_deinit(&text);
    call_tree_deinit(&tree);
}

static void keeps_the_total_without_memory(void **state)
{
    (void)state;
    uint64_t truncated = 0;
    for (uint64_t nth = 2; nth < 40; nth++) {
        struct call_tree tree;
        mem_fail_at(nth / 2, nth % 2 == 0);
        fill(&tree, 100);
        mem_fail_at(0, false);
        uint64_t total = 0;
        for (const struct call_node *node = &tree.root; node != NULL; node = call_tree_next(node)) {
            total += node->self + node->truncated;
        }
        assert_int_equal(total, 5);
        truncated += tree.truncated;
        call_tree_deinit(&tree);
    }
    assert_true(truncated > 0);
}

static void a_page_merges_the_rarest_frames(void **state)
{
    (void)state;
    struct profile profile = {.is_sampled = true};
    call_tree_init(&profile.tree, SIZE_MAX);
    for (uint64_t i = 0; i < FLAME_MAX_FRAMES + 3; i++) {
        const struct code_frame frames[] = {{"p", 0, true}, {"m", i < 3 ? 0 : i, false}};
        call_tree_add(&profile.tree, frames, 2);
    }
    call_tree_finish(&profile.tree);
    struct buffer json = {0};
    flame_write_json(&profile, &json);
    assert_string_equal(json.data,
                        "{\"unit\":\"sample\",\"total\":50003,\"idle\":0,\"stackless\":0,"
                        "\"halved\":0,\"unnamed\":0,"
                        "\"frames\":[[1,0,null,50003],[2,1,null,50000],[2,2,\"0\",3]],"
                        "\"names\":[\"p\",\"[truncated]\",\"m\"]}");
    buffer_deinit(&json);
    call_tree_deinit(&profile.tree);
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_ROWS(folds_in_order, fold_cases),
        UNIT_TEST(keeps_the_total_without_memory),
        UNIT_TEST(a_page_merges_the_rarest_frames),
    };
    return UNIT_RUN(tests);
}
