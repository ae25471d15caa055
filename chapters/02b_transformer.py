# ---
# jupyter:
#   jupytext:
#     notebook_metadata_filter: -jupytext.text_representation
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 2b. Counting a transformer
#
# *This lesson covers background that the book assumes, so it has no matching section there. It
# takes about 75 minutes, without the optional parts at the end.*
#
# In [lesson 2](02_accelerator.py), we saw that a GPU is built to multiply matrices. This lesson
# looks at the model that the GPU runs. Almost every large language model is a **transformer**. You
# do not need to understand why a transformer works in order to compute what it costs. You need only
# its *configuration*: a short list of sizes, such as the number of layers.
#
# After this lesson, you will be able to:
#
# - count the weights of a transformer, and the FLOPs that it does for each token;
# - compute the size of the KV cache, which a model keeps while it generates text;
# - explain why training takes three times the FLOPs, and much more memory;
# - say what grouped-query attention, FlashAttention and a mixture of experts each save.

# %%
# Set-up: run this cell first.
from collections import Counter

import numpy as np

from mlinfra.catalog import DEEPSEEK_V3, LLAMA3_8B, LLAMA3_70B, MIXTRAL_8X7B
from mlinfra.course import ask, guess, your_turn
from mlinfra.formats import FP16
from mlinfra.lessons.transformer import figures
from mlinfra.lessons.transformer.explorers import shape_explorer
from mlinfra.lessons.transformer.toy import TOY, attend, norm, random_weights, silu
from mlinfra.tables import Table
from mlinfra.units import show

# %% [markdown]
# ## The parts of a transformer
#
# A language model predicts the next token of a text. (Recall that a token is a word or a part of a
# word.) The list of all the tokens that a model knows is its **vocabulary**. A transformer makes
# its prediction in three stages:
#
# 1. It looks up each token in a table, called the **embedding**. This gives a vector of numbers for
#    each token. The length of that vector (how many numbers it has) is the model's **hidden size**.
# 2. The vectors pass through a sequence of **layers**. All the layers have the same design, but
#    each has its own weights. A layer takes one vector for each token, and returns a new vector of
#    the same length.
# 3. A last matrix, the *output head*, turns the last token's vector into a score for every token in
#    the vocabulary. A token with a high score is likely to come next.
#
# One trip through these three stages is a **forward pass**.

# %%
figures.forward_pass()

# %% [markdown]
# A user sends the model a *request*, which contains a text called the *prompt*. The model chooses
# one next token, appends it to the text, and repeats. So it generates its answer one token at a
# time. All the tokens so far, from both the prompt and the answer, are the **context**.
#
# ### Inside a layer
#
# A layer has two halves, which are shown in the next picture. Each rectangle is a matrix of
# weights, and each circle is a small operation with few or no weights.

# %%
figures.block(sizes=False)

# %% [markdown]
# The first half is **attention**. It lets a token collect information from the tokens in its
# context. In "The cat was hungry, so it ate", for example, the token "it" needs information from
# "cat". Three matrices turn the token's vector into three new vectors:
#
# - The *query* describes what this token is looking for.
# - The *key* describes what this token offers to later tokens.
# - The *value* is the information that this token passes on.
#
# The token's query is compared with the key of every token in its context. Each comparison is a dot
# product, and gives one number, an *attention score*. The values of those tokens are then averaged,
# and a value with a higher score counts more. This is the circle marked "mix". The *output* matrix
# turns the average into a vector of the hidden size.
#
# A layer does this several times side by side, so that a token can look for several things at once.
# Each copy is called an **attention head**. (It has nothing to do with the output head.) One query
# matrix serves all the heads: its result is cut into pieces, one for each head. The results of the
# key and value matrices are cut into pieces too. The averages of all the heads are joined into one
# vector before they enter the output matrix.
#
# The second half is the **MLP** (multilayer perceptron), which works on each token separately. The
# *gate* and *up* matrices each expand the token's vector to a longer one. The two long vectors are
# multiplied element by element, in the circle marked "×", and the *down* matrix shrinks the result
# to the hidden size again.
#
# Each half begins with a *norm*, which rescales the vector so that its numbers stay at a moderate
# size. A norm has one weight for each number in the vector. Each half ends by adding its result to
# the token's vector.

# %% [markdown]
# ## Counting the weights
#
# Our example is Llama 3 8B, a model that Meta has published. The "8B" means about 8 billion
# weights. The next table lists the sizes in its configuration, with the symbols that we will use.

# %%
llama = LLAMA3_8B
rows = [
    ("Layers", "L", "layers", llama.layers),
    ("Hidden size", "d", "hidden", llama.hidden),
    ("Query heads", "h", "heads", llama.heads),
    ("KV heads (for keys and values)", "h_kv", "kv_heads", llama.kv_heads),
    ("Length of one head's query, key or value", "d_head", "head_dim", llama.head_dim),
    ("Length of the MLP's expanded vector", "d_ff", "ffn", llama.ffn),
    ("Tokens in the vocabulary", "V", "vocab", llama.vocab),
]
Table("The configuration of Llama 3 8B", ["Size", "Symbol", "Name in the catalog", "Value"], rows)

# %% [markdown]
# The table counts heads in two ways. Each of the 32 attention heads has its own query, so they are
# also called *query heads*. But they work in groups of four, and each group shares one key and one
# value. So a layer computes only 32 / 4 = 8 keys and 8 values for a token, and we say that it has 8
# **KV heads**. We will see the reason for this sharing later in the lesson.

# %%
guess("transformer.attention-share")

# %% [markdown] tags=["result"]
# A matrix that turns $d_\text{in}$ numbers into $d_\text{out}$ numbers has
# $d_\text{in} \cdot d_\text{out}$ weights. The next picture shows the layer again, with these two
# sizes for each matrix.

# %% tags=["result"]
figures.block()

# %% [markdown] tags=["result"]
# The query matrix turns $d$ numbers into the queries of all the heads, which have
# $h \, d_\text{head}$ numbers (32 × 128 = 4,096). The output matrix turns that many numbers back
# into $d$. The key matrix produces only $h_\text{kv} \, d_\text{head}$ numbers (8 × 128 = 1,024),
# and so does the value matrix. Each matrix of the MLP has the sides $d$ and $d_\text{ff}$. Adding
# up the seven matrices gives the weights in the two halves of one layer:
#
# $$N_\text{attention} = \underbrace{2 \, d \, h \, d_\text{head}}_\text{query and output} +
# \underbrace{2 \, d \, h_\text{kv} \, d_\text{head}}_\text{key and value}$$
#
# $$N_\text{MLP} = \underbrace{3 \, d \, d_\text{ff}}_\text{gate, up and down}$$


# %% tags=["result"]
def attention_weights(model):
    """The weights in the attention of one layer."""
    query_and_output = 2 * model.hidden * model.heads * model.head_dim
    key_and_value = 2 * model.hidden * model.kv_heads * model.head_dim
    return query_and_output + key_and_value


def mlp_weights(model):
    """The weights in the MLP of one layer."""
    one_matrix = model.hidden * model.ffn
    return 3 * one_matrix  # gate, up and down


layer_weights = attention_weights(llama) + mlp_weights(llama)

print(f"Weights in attention: {show(attention_weights(llama), 'million')}")
print(f"Weights in the MLP: {show(mlp_weights(llama), 'million')}")
print(f"Attention's share of a layer: {show(attention_weights(llama) / layer_weights, '%')}")

# %% [markdown] tags=["result"]
# Attention has only **19.2%** of a layer's weights. Most of a transformer's weights are in its
# MLPs.

# %% [markdown]
# ### The whole model
#
# The model has $L$ layers. The embedding has a vector of $d$ weights for each of the $V$ tokens in
# the vocabulary, and the output head is a matrix of the same size. So the total number of weights
# is:
#
# $$N = L \, (N_\text{attention} + N_\text{MLP}) + 2 V d$$

# %%
embedding_weights = llama.vocab * llama.hidden
output_head_weights = llama.vocab * llama.hidden
total_weights = llama.layers * layer_weights + embedding_weights + output_head_weights

print(f"Our count: {total_weights:,}")
print(f"The exact count, from the catalog: {llama.parameters:,}")
print(f"Size of the weights in FP16: {show(total_weights * FP16.bytes, 'GB')}")

# %% [markdown]
# Our count of **8,029,995,008** weights is almost exact. The few that we missed belong to the
# norms. At 2 bytes each in the number format FP16, the weights take **16.1 GB**.
#
# **Your turn.** GPT-3, the model behind lesson 1's example, has a slightly simpler design. It has
# 96 layers and a hidden size of $d = 12{,}288$. Each of its four attention matrices has
# $d \times d$ weights. Its MLP has no gate matrix, so it has only two matrices, and
# $d_\text{ff} = 4d$. How many weights are in all its layers together? (In Python, write a square as
# `d**2`.)

# %%
gpt3_weights = ...  # a number of weights
your_turn("transformer.gpt3", gpt3_weights)

# %% [markdown]
# ## The FLOPs for one token
#
# In lesson 2, we saw that a matrix multiplication uses each weight in one multiply-add for each
# token, and that a multiply-add is two FLOPs. So a forward pass through a model with $N$ weights
# takes this many FLOPs for each token:
#
# $$F_\text{weights} \approx 2N$$
#
# The formula is slightly too high, because the embedding is only looked up and never multiplied.
# The next cell shows both counts.

# %%
FLOPS_PER_MULTIPLY_ADD = 2

weight_flops = FLOPS_PER_MULTIPLY_ADD * (total_weights - embedding_weights)
print(f"The estimate 2N: {show(FLOPS_PER_MULTIPLY_ADD * total_weights, 'billion')} FLOPs")
print(f"Without the embedding: {show(weight_flops, 'billion')} FLOPs")

# %% [markdown]
# One token takes **15 billion** FLOPs, so the estimate $2N$ is close. It is closer still in larger
# models, where the embedding is a smaller share of the weights. We will use $2N$ whenever an
# estimate is enough.
#
# ### Attention adds FLOPs that grow with the context
#
# The count above includes the four matrices of attention, but not the circle marked "mix", which
# has no weights. There, the token's query is compared with every key in the context, and all the
# values are averaged. This work grows with the length of the context. By the *FLOPs of attention*,
# we will always mean this extra work alone.

# %%
guess("transformer.attention-catches-up")

# %% [markdown] tags=["result"]
# Take one head, and one token of the context. The dot product of the query with that token's key
# takes $d_\text{head}$ multiply-adds. That token's value is then multiplied by its share of the
# average and added to a sum, which takes $d_\text{head}$ more. Together, these are
# $4 \, d_\text{head}$ FLOPs. The model has $h$ heads in each of its $L$ layers. So with a context
# of $S$ tokens, one new token takes:
#
# $$F_\text{attention} = 4 \, L \, h \, d_\text{head} \, S$$


# %% tags=["result"]
def attention_flops(model, context):
    """The FLOPs in which one token compares keys and averages values, in all the layers."""
    multiply_adds = 2 * model.head_dim  # for one key and one value
    return FLOPS_PER_MULTIPLY_ADD * multiply_adds * model.layers * model.heads * context


short_chat = 2048  # tokens
short_chat_ratio = attention_flops(llama, short_chat) / weight_flops
equal_context = weight_flops / attention_flops(llama, context=1)

print(f"Attention FLOPs / weight FLOPs, at {short_chat:,} tokens: {show(short_chat_ratio, '%')}")
print(f"Context at which the two are equal: {show(equal_context, 'tokens')}")

# %% [markdown] tags=["result"]
# With a context of a few pages, attention adds only **about 7%** to the FLOPs. It equals the FLOPs
# of the weights at **about 29,000 tokens**, which is a short book. So $2N$ is a good estimate
# unless the context is very long.

# %% [markdown]
# ## The KV cache
#
# To generate a new token, attention needs the key and the value of every token in the context, in
# every layer. The model already computed these when it processed the earlier tokens. They do not
# change, because a token never looks at the tokens that come after it.
#
# So the model stores the keys and values, and does not compute them again. This store is the **KV
# cache** (key-value cache), and it is kept in the GPU's memory. With a KV cache, only the newest
# token has to go through the forward pass.
#
# In each of the $L$ layers, a token adds one key and one value for each of the $h_\text{kv}$ KV
# heads. If each number takes $b$ bytes, then one token adds $k$ bytes to the KV cache:
#
# $$k = 2 \, L \, h_\text{kv} \, d_\text{head} \, b$$
#
# A request with $S$ tokens of context has a KV cache of $S k$ bytes. Every request has its own KV
# cache, because every request has its own text.


# %%
def kv_bytes_per_token(model):
    """The bytes that one token adds to the KV cache, in FP16."""
    numbers_per_layer = 2 * model.kv_heads * model.head_dim  # the keys and the values
    return model.layers * numbers_per_layer * FP16.bytes


context = 8192  # tokens

print(f"KV cache for one token: {show(kv_bytes_per_token(llama), 'B')}")
print(f"KV cache for {context:,} tokens: {show(context * kv_bytes_per_token(llama), 'B')}")

# %% [markdown]
# One token adds **131 kB** (a kilobyte is 1,000 bytes), and one long conversation needs **1.07
# GB**. The number of tokens and the number of requests can both be large, so model designers work
# hard to make $k$ small.
#
# This is why Llama has so few KV heads. In older models, such as GPT-3, every head has its own key
# and value. In **grouped-query attention (GQA)**, a group of query heads shares one KV head. The
# next cell shows what Llama 3 8B would need without it. (The method `but` makes a copy of a model
# with some sizes changed.)

# %%
without_gqa = llama.but(kv_heads=llama.heads)
print(f"KV cache for one token, without GQA: {show(kv_bytes_per_token(without_gqa), 'B')}")

# %% [markdown]
# Without GQA, one token would add **524 kB**. Groups of four heads reduce the KV cache to one
# quarter of that size.
#
# **Your turn.** How large is the KV cache of the larger model `LLAMA3_70B`, in FP16, for one
# request with 100,000 tokens of context?

# %%
long_kv_cache = ...  # in bytes
your_turn("transformer.long-cache", long_kv_cache)

# %% [markdown]
# ## Training adds a backward pass
#
# So far, the model has only made predictions. In training, it reads a text whose next tokens are
# already known, so we can measure how wrong its predictions are. This measure is one number, called
# the *loss*. Suppose that one weight changes slightly. The **gradient** of that weight is the
# change in the loss, divided by the change in the weight. Training moves each weight a little in
# the direction that lowers the loss.
#
# The gradients are computed in a **backward pass**, which starts at the loss and goes through the
# layers from the last one to the first one. On the way, it also computes a gradient for each
# intermediate number: how much the loss changes when that number changes slightly.
#
# To count the FLOPs, follow one weight $w$ of a matrix. In the forward pass, it does one
# multiply-add: it multiplies an input $x$, and the product $w x$ is added to an output $y$. The
# backward pass comes from the output's side, so it has already computed the gradient of $y$, which
# we call $g$. It now does two multiply-adds for this weight:
#
# 1. It adds $g x$ to the gradient of $w$, because the change in $y$ is $x$ times the change in $w$.
#    Note that this needs the input $x$ from the forward pass.
# 2. It adds $g w$ to the gradient of $x$, because the change in $y$ is $w$ times the change in $x$.
#    The matrix before this one produced $x$, and it needs this gradient for its own two steps.
#
# Both steps *add*, because many tokens use the same $w$, and many outputs use the same $x$.
#
# For example, let $w = 3$, $x = 2$ and $g = 5$, which means that the loss changes 5 times as much
# as $y$. If $w$ grows by 0.01, then $y$ grows by 0.02, and the loss grows by 0.1. That is 10 times
# the change in $w$, and $g x$ is indeed 10. If $x$ grows by 0.01 instead, then $y$ grows by 0.03,
# and the loss grows by 0.15. That is 15 times the change in $x$, and $g w$ is 15.
#
# So each weight costs one multiply-add in the forward pass, and two in the backward pass. With two
# FLOPs for each multiply-add, training on one token takes:
#
# $$F_\text{token} \approx \underbrace{2N}_\text{forward} + \underbrace{4N}_\text{backward} = 6N$$
#
# This is the 6 in lesson 1's formula $F = 6ND$, where $D$ is the number of training tokens.

# %%
forward_flops = FLOPS_PER_MULTIPLY_ADD * llama.parameters  # the estimate 2N
backward_flops = 2 * forward_flops  # two multiply-adds for each one in the forward pass
training_flops_per_token = forward_flops + backward_flops

print(f"FLOPs of the forward pass, 2N: {show(forward_flops, 'billion')}")
print(f"FLOPs of the backward pass, 4N: {show(backward_flops, 'billion')}")
print(f"FLOPs to train on one token: {show(training_flops_per_token, 'billion')}")

# %% [markdown]
# Training Llama 3 8B on one token takes **about 48 billion** FLOPs.
#
# **Your turn.** Llama 3 8B was trained on 15 trillion tokens. How many FLOPs did that take?

# %%
training_flops = ...  # in FLOPs
your_turn("transformer.training-flops", training_flops)

# %% [markdown]
# ## Training stores activations
#
# We just saw that the backward pass needs the input of every matrix. For the same reason, it needs
# the inputs of the norms, of "mix" and of "×". These intermediate results of the forward pass are
# called **activations**. They must stay in memory until the backward pass has used them.
#
# In training, all the tokens of a document go through the model together. Such a document is called
# a *sequence*, and we write $S$ for its length, as we did for a context. There are two kinds of
# activations: the vectors that belong to each token, and the attention scores between pairs of
# tokens. We count the vectors first.

# %%
guess("transformer.activations")

# %% [markdown] tags=["result"]
# The next table lists the vectors that one layer stores for each token. Each of them is the input
# of a matrix or of a circle in the picture of the layer.
#
# | Vectors | They are the input of | Numbers for each token |
# |:--|:--|:--|
# | The token's vector, before each half | The two norms | $2d$ |
# | The results of the two norms | The query, key, value, gate and up matrices | $2d$ |
# | The queries | "mix" | $h \, d_\text{head}$ |
# | The keys and the values | "mix" | $2 \, h_\text{kv} \, d_\text{head}$ |
# | The averaged values | The output matrix | $h \, d_\text{head}$ |
# | The results of the gate and up matrices | "×" | $2 \, d_\text{ff}$ |
# | The product of those two results | The down matrix | $d_\text{ff}$ |
#
# The last column adds up to $a$ numbers for each token in each layer:
#
# $$a = 4d + 2 \, h \, d_\text{head} + 2 \, h_\text{kv} \, d_\text{head} + 3 \, d_\text{ff}$$
#
# For $L$ layers, $S$ tokens and $b$ bytes per number, the
# vectors take this many bytes:
#
# $$\text{bytes of vectors} = L \, S \, a \, b$$

# %% tags=["result"]
sequence_length = 8192  # tokens

around_norms = 4 * llama.hidden
queries_and_averages = 2 * llama.heads * llama.head_dim
keys_and_values = 2 * llama.kv_heads * llama.head_dim
inside_mlp = 3 * llama.ffn
numbers_per_token = around_norms + queries_and_averages + keys_and_values + inside_mlp

vector_bytes = llama.layers * sequence_length * numbers_per_token * FP16.bytes
print(f"Numbers for each token in each layer: {numbers_per_token:,}")
print(f"Activations, without the attention scores: {show(vector_bytes, 'GB')}")

# %% [markdown] tags=["result"]
# The vectors of one sequence take **36.5 GB**, which is more than twice the size of the weights.
# Two sequences would take twice as much. This memory is needed in addition to the training state of
# lesson 1, which holds the weights, their gradients, and the other numbers kept for each weight.

# %% [markdown]
# ### FlashAttention avoids storing the attention scores
#
# Now we count the attention scores. A simple implementation of attention stores a table of
# $S \times S$ scores for each of the $h$ heads in each layer:
#
# $$\text{bytes of scores} = L \, h \, S^2 \, b$$

# %%
score_bytes = llama.layers * llama.heads * sequence_length**2 * FP16.bytes
print(f"Attention scores of one sequence: {show(score_bytes, 'GB')}")

# %% [markdown]
# The scores would take another **137 GB**, which is more than the 80 GB of an H100's whole memory.
# They grow with $S^2$, so a sequence of twice the length would need four times as much.
#
# **FlashAttention** is a way to compute attention without storing this table. It computes one small
# piece of the table at a time, uses the piece at once, and throws it away. The backward pass
# computes the pieces again. The results are the same as before. Almost all training now works in
# this way, so this course assumes FlashAttention and leaves the scores out. You will write it
# yourself in [lab 11b](../exercises/11b_lab_kernels.py).
#
# ### Recomputation trades FLOPs for memory
#
# The same idea works for the vectors. With **recomputation**, the forward pass stores only the
# input of each layer, which is $d$ numbers for each token. When the backward pass reaches a layer,
# it first runs that layer's forward pass again, to get the other activations back. So only one
# layer at a time has all its activations in memory. The price is a second forward pass, which
# raises the FLOPs for one token from $6N$ to about $8N$.
#
# PyTorch calls recomputation *activation checkpointing*. It has nothing to do with the checkpoints
# of lesson 1, which are saved to disk so that a run can restart after a failure.
#
# **Your turn.** How many bytes do the inputs of all the layers of `llama` take, in FP16, for one
# sequence of `sequence_length` tokens?

# %%
layer_input_bytes = ...  # in bytes
your_turn("transformer.recompute", layer_input_bytes)

# %% [markdown]
# ## A mixture of experts uses only some of its weights
#
# In the models so far, every token is multiplied by every matrix. Such a model is called **dense**.
# A larger dense model makes better predictions, but it also needs more FLOPs for each token.
#
# A **mixture of experts (MoE)** has several MLPs in each layer, which are called *experts*. A small
# matrix, the *router*, chooses a few of the experts for each token, and the token skips the others.
# The weights that one token uses are the model's **active parameters**.

# %%
guess("transformer.mixtral")

# %% [markdown] tags=["result"]
# We can reuse our formula for the number of weights. If we count $e$ experts in each layer, and
# ignore the small routers, it becomes:
#
# $$N = L \, (N_\text{attention} + e \, N_\text{MLP}) + 2 V d$$
#
# For the total number of weights, $e$ is the number of experts in a layer. For the active
# parameters, $e$ is the number of experts that one token uses.


# %% tags=["result"]
def weights_with_experts(model, experts):
    """The weights of the model, if we count this many experts in each layer."""
    one_layer = attention_weights(model) + experts * mlp_weights(model)
    embedding_and_output_head = 2 * model.vocab * model.hidden
    return model.layers * one_layer + embedding_and_output_head


mixtral_total = weights_with_experts(MIXTRAL_8X7B, MIXTRAL_8X7B.experts)
mixtral_active = weights_with_experts(MIXTRAL_8X7B, MIXTRAL_8X7B.experts_per_token)

print(f"Layers: {MIXTRAL_8X7B.layers}")
print(f"Weights in a layer's attention: {show(attention_weights(MIXTRAL_8X7B), 'million')}")
print(f"Weights in one expert: {show(mlp_weights(MIXTRAL_8X7B), 'million')}")
print(f"Total parameters: {show(mixtral_total, 'billion')}")
print(f"Active parameters: {show(mixtral_active, 'billion')}")

# %% [markdown] tags=["result"]
# Each of Mixtral's experts is as large as an MLP of Llama 3 8B. The model has **46.7 billion**
# parameters, and **12.9 billion** of them are active for one token. The total is less than 8 × 7
# billion, because only the MLPs are repeated.
#
# The two counts answer different questions. Every expert must be stored, so the memory depends on
# the total. The FLOPs depend on the active parameters, so use those as $N$ in $2N$ and $6N$.

# %% [markdown]
# ## Explore the shape of a model
#
# The explorer starts with Llama 3 8B and a context of 8,192 tokens. The left panel shows the FLOPs
# to generate one more token (a GFLOP is a billion FLOPs). The right panel shows the memory for the
# weights and for the KV cache of one request, in FP16. When you change the hidden size, the number
# of heads and the size of the MLP change in proportion.

# %%
shape_explorer()

# %% [markdown]
# **Things to try**
#
# 1. Raise the context until the KV cache is larger than the weights. Then give every query head its
#    own KV head. What happens to the KV cache, and to the FLOPs of attention?
#    <details><summary>Answer</summary>The KV cache is larger than the weights at 131,072 tokens.
#    With one query head for each KV head, it becomes four times as large. The FLOPs of attention do
#    not change, because every query head still looks at every token of the context.</details>
# 2. Press Reset. Choose 2 of 8 experts, and then 2 of 64. Which bars change between these two?
#    <details><summary>Answer</summary>Only the memory for the weights changes visibly. A token uses
#    two experts in both models, so the FLOPs are almost the same. The KV cache belongs to
#    attention, which has no experts.</details>
#
# From now on, the catalog will do this counting for us. For any `model`, you can use:
#
# | Code | Result |
# |:--|:--|
# | `model.parameters` | The total number of weights, $N$ |
# | `model.active_parameters` | The weights that one token uses |
# | `model.matmul_flops()` | The FLOPs of the weights for one token, about $2N$ |
# | `model.attention_flops(context)` | The FLOPs of attention for one token |
# | `model.kv_bytes_per_token(FP16)` | The bytes of KV cache for one token, $k$ |
# | `model.kv_bytes(context, FP16)` | The bytes of KV cache for one request, $Sk$ |

# %% [markdown]
# ## Check your understanding

# %%
ask("transformer.ours-1")

# %%
ask("transformer.ours-2")

# %% [markdown]
# ## Summary
#
# A transformer is a sequence of layers, each with attention and an MLP. Most of its weights are in
# the MLPs. A forward pass takes about $2N$ FLOPs for each token, and training takes about $6N$.
# Attention adds FLOPs that matter only for a long context. Besides the weights, generating text
# needs memory for the KV cache, and training needs memory for the activations. Both grow with the
# number of tokens.
#
# ### Key terms
#
# | Term | Meaning |
# |:--|:--|
# | Transformer | A neural network whose layers each consist of attention and an MLP |
# | Vocabulary | The list of all the tokens that a model knows |
# | Embedding | The table that gives a vector for each token in the vocabulary |
# | Hidden size | The length of the vector that represents a token inside a model |
# | Layer | One of the repeated parts of a model, each with its own weights |
# | Attention | The half of a layer in which a token collects information from its context |
# | Attention head | One of several copies of attention that run side by side in a layer |
# | MLP (multilayer perceptron) | The half of a layer that transforms each token separately |
# | Context | The tokens that a model has seen so far in one request |
# | KV head | A key and a value that a layer computes for each token, for one or more heads to use |
# | KV cache | The stored keys and values of all the tokens in a request's context |
# | Grouped-query attention (GQA) | Attention in which several heads share their keys and values |
# | Forward pass | The computation that takes tokens through a model, to get its predictions |
# | Backward pass | The computation that goes back through a model, to get the gradients |
# | Gradient | How much a model's loss (its error) changes when one weight changes slightly |
# | Activations | The intermediate results of a forward pass, which the backward pass needs |
# | FlashAttention | A way to compute attention without storing the table of attention scores |
# | Recomputation | Computing activations again in the backward pass, instead of storing them |
# | Dense model | A model in which every token uses all the matrices |
# | Mixture of experts (MoE) | A model with several MLPs per layer, of which a token uses a few |
# | Active parameters | The weights that a model uses for one token |
#
# ### Key formulas
#
# | Quantity | Formula |
# |:--|:--|
# | Weights in a layer's attention | $N_\text{attention} = 2d (h + h_\text{kv}) \, d_\text{head}$ |
# | Weights in a layer's MLP | $N_\text{MLP} = 3 \, d \, d_\text{ff}$ |
# | Weights in the model | $N = L \, (N_\text{attention} + N_\text{MLP}) + 2Vd$ |
# | FLOPs for one token | About $2N$ in a forward pass, and about $6N$ in training |
# | FLOPs of attention for one token | $4 \, L \, h \, d_\text{head} \, S$ |
# | Bytes of KV cache for one token | $k = 2 \, L \, h_\text{kv} \, d_\text{head} \, b$ |
#
# Here $L$ is the number of layers, $d$ is the hidden size, $h$ and $h_\text{kv}$ are the numbers of
# query heads and KV heads, $d_\text{head}$ is the size of a head, $d_\text{ff}$ is the size of the
# MLP, $V$ is the size of the vocabulary, $S$ is the context length, and $b$ is bytes per number.
#
# ### Further reading
#
# - Vaswani et al., ["Attention Is All You Need"](https://arxiv.org/abs/1706.03762) (2017). This
#   paper introduced the transformer.
# - Kaplan et al., ["Scaling Laws for Neural Language Models"](https://arxiv.org/abs/2001.08361)
#   (2020). It counts weights and FLOPs as we did, and uses the estimate $6N$.
# - Ainslie et al., ["GQA: Training Generalized Multi-Query Transformer Models from Multi-Head
#   Checkpoints"](https://arxiv.org/abs/2305.13245) (2023). It introduced grouped-query attention.
# - Dao et al., ["FlashAttention: Fast and Memory-Efficient Exact Attention with
#   IO-Awareness"](https://arxiv.org/abs/2205.14135) (2022). It is easier to read after lesson 3.
#
# **Next:** [Lesson 3](03_memory_wall.py) runs a transformer on an H100, and asks how fast it can
# generate text. Before that, you can practice with the [exercises](../exercises/02b_transformer.py)
# ([solutions](../solutions/02b_transformer.py)).

# %% [markdown]
# ## Optional: the KV cache of a very large model
#
# Grouped-query attention is not the only design for the KV cache. The model DeepSeek-V3 uses a
# different one.

# %%
guess("transformer.latent-cache")

# %% [markdown] tags=["result"]
# DeepSeek-V3 uses *multi-head latent attention (MLA)*. For each token, a layer stores one short
# *latent* (compressed) vector of $d_\text{latent}$ numbers, from which every head can compute its
# own key and value. It also stores $d_\text{position}$ numbers that depend on the token's position
# in the text. So one token adds:
#
# $$k = L \, (d_\text{latent} + d_\text{position}) \, b$$

# %% tags=["result"]
latent_size = DEEPSEEK_V3.kv_rank  # the catalog's name for d_latent
position_size = DEEPSEEK_V3.rope_dim  # the catalog's name for d_position
deepseek_kv_bytes = DEEPSEEK_V3.layers * (latent_size + position_size) * FP16.bytes

print(f"Layers: {DEEPSEEK_V3.layers}")
print(f"Numbers stored for a token in one layer: {latent_size} + {position_size}")
print(f"KV cache for one token: {show(deepseek_kv_bytes, 'B')}")
print(f"DeepSeek-V3 / Llama 3 8B: {show(deepseek_kv_bytes / kv_bytes_per_token(llama), 'x')}")

# %% [markdown] tags=["result"]
# One token adds only **70.3 kB**, which is about half as much as in the far smaller Llama 3 8B. The
# size of the KV cache depends on the design of attention, and not on the number of weights.

# %% [markdown]
# ## Optional: test the formulas on a real layer
#
# It is easy to make a mistake when we count FLOPs on paper. Here we run one layer of a tiny
# transformer, called `TOY`, and count its FLOPs while it runs. The function `multiply` does a
# matrix multiplication, and adds its FLOPs to a counter.

# %%
counted_flops = Counter()


def multiply(left, right, kind="weights"):
    """Multiply two matrices, and add the FLOPs to `counted_flops[kind]`."""
    product = left @ right
    multiply_adds_per_output = left.shape[-1]
    counted_flops[kind] += FLOPS_PER_MULTIPLY_ADD * multiply_adds_per_output * product.size
    return product


# %% [markdown]
# The next function is the picture of the layer, written as code. Its argument `vectors` has one row
# for each token. The function `attend` is the circle marked "mix", and it calls `multiply` too. The
# function `silu` is applied to each number separately. It keeps large positive numbers, and brings
# negative numbers close to zero.


# %%
def run_layer(vectors, matrices):
    """The forward pass through one layer."""
    attention_input = norm(vectors)
    queries = multiply(attention_input, matrices["query"])
    keys = multiply(attention_input, matrices["key"])
    values = multiply(attention_input, matrices["value"])
    averaged_values = attend(queries, keys, values, multiply)
    vectors = vectors + multiply(averaged_values, matrices["output"])

    mlp_input = norm(vectors)
    gate = multiply(mlp_input, matrices["gate"])
    up = multiply(mlp_input, matrices["up"])
    combined = silu(gate) * up
    return vectors + multiply(combined, matrices["down"])


# %%
toy_tokens = 10
toy_vectors = np.random.default_rng(seed=0).normal(size=(toy_tokens, TOY.hidden))

counted_flops.clear()
run_layer(toy_vectors, random_weights(TOY))

toy_weights = attention_weights(TOY) + mlp_weights(TOY)
predicted_flops = {
    "weights": toy_tokens * FLOPS_PER_MULTIPLY_ADD * toy_weights,
    "attention": toy_tokens * attention_flops(TOY, context=toy_tokens),
}
print(f"Weights in the layer: {toy_weights:,}")
print(f"Heads: {TOY.heads}, each of size {TOY.head_dim}")

rows = [(kind, predicted_flops[kind], counted_flops[kind]) for kind in predicted_flops]
Table("FLOPs for 10 tokens in one layer", ["Kind", "From our formula", "Counted"], rows)

# %% [markdown]
# The formulas agree exactly with the counts: **1,064,960** FLOPs for the weights, and **25,600**
# for attention. We used a context of 10 for every token, because this simple code computes all 10 ×
# 10 scores. It then discards the scores in which a token would look at a later token. A faster
# implementation skips those scores, and saves about half of the FLOPs of attention.
