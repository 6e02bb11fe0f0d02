package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
	"golang.org/x/sync/errgroup"

	"github.com/hookweir/hookweir/router/access"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

const (
	calloutSubject = "$SYS.REQ.USER.AUTH"
	whoAmISubject  = "$SYS.REQ.USER.INFO"
	// maxAdmissions bounds the clients that are being checked at once.
	maxAdmissions = 256
)

// Issuer is the key with which routers tell NATS whom to admit.
type Issuer struct {
	Seed   string // secret, for the routers
	Public string // for the servers' auth_callout block

	pair nkeys.KeyPair
}

// NewIssuer makes a key.
func NewIssuer() (*Issuer, error) {
	pair, err := nkeys.CreateAccount()
	if err != nil {
		return nil, err
	}
	seed, err := pair.Seed()
	if err != nil {
		return nil, err
	}
	return ParseIssuer(seed)
}

// ParseIssuer reads a seed, alone or in a file as NATS's own tools write it.
func ParseIssuer(text []byte) (*Issuer, error) {
	pair, err := nkeys.ParseDecoratedNKey(text)
	if err != nil || nkeys.CompatibleKeyPair(pair, nkeys.PrefixByteAccount) != nil {
		return nil, errors.New(`the callout's key must be the seed of an account nkey, which begins with SA: "hookweir keys cluster" makes one`)
	}
	seed, errSeed := pair.Seed()
	public, errPublic := pair.PublicKey()
	return &Issuer{Seed: string(seed), Public: public, pair: pair}, errors.Join(errSeed, errPublic)
}

// Callout admits the directory's keys to a cluster.
type Callout struct {
	Issuer *Issuer
	Keys   *access.Directory
	Log    *slog.Logger

	account string // the router's own, which holds the streams
}

// Serve answers the servers until stop is called. Every router answers every
// request and NATS takes the first answer, so one that hangs holds nobody up.
// Each of the posts answers in place of nc for the server that it is on.
func (c *Callout) Serve(ctx context.Context, nc *nats.Conn, posts ...*nats.Conn) (stop func(), err error) {
	if _, c.account, err = whoAmI(ctx, nc); err != nil {
		return nil, err
	}
	if err := checkCut(ctx, nc); err != nil {
		return nil, err
	}
	var admissions errgroup.Group
	admissions.SetLimit(maxAdmissions)
	admit := func(msg *nats.Msg) {
		admissions.Go(func() error {
			response, err := c.answer(msg.Data)
			if err != nil {
				c.Log.Warn("cannot answer an auth callout", "error", err)
				return err
			}
			return msg.Respond([]byte(response))
		})
	}
	var subs []*nats.Subscription
	group := schema.NewID() // of which a server prefers the member that is its own client
	for _, conn := range append(posts, nc) {
		sub, err := conn.QueueSubscribe(calloutSubject, group, admit)
		if err != nil {
			return nil, err
		}
		subs = append(subs, sub)
	}
	return func() {
		for _, sub := range subs {
			_ = sub.Unsubscribe() // it fails only on a closed connection
		}
	}, nc.Flush()
}

func (c *Callout) answer(text []byte) (string, error) {
	request, err := jwt.DecodeAuthorizationRequestClaims(string(text))
	if err != nil {
		return "", fmt.Errorf("the request cannot be read; auth_callout must have no xkey: %w", err)
	}
	response := jwt.NewAuthorizationResponseClaims(request.UserNkey)
	response.Audience = request.Server.ID
	if pass, ok := c.Keys.Admit(request.ConnectOptions.Username, request.ConnectOptions.Password); !ok {
		response.Error = "no such hookweir key"
	} else if response.Jwt, err = c.user(request.UserNkey, pass).Encode(c.Issuer.pair); err != nil {
		return "", err
	}
	return response.Encode(c.Issuer.pair)
}

func (c *Callout) user(nkey string, pass access.Pass) *jwt.UserClaims {
	user := jwt.NewUserClaims(nkey)
	user.Name, user.Audience = pass.User, c.account
	if pass.Role == api.RoleObserver {
		user.Audience = access.ObserversAccount
	}
	if grant := access.GrantOf(pass.Caller); grant != nil {
		user.Pub.Allow, user.Sub.Allow = grant.Publish, grant.Subscribe
		if grant.Replies {
			user.Resp = &jwt.ResponsePermission{MaxMsgs: 1, Expires: access.ReplyWindow}
		}
	}
	return user
}

// Check connects with a key, to prove that the servers ask the routers and believe them.
func (c *Callout) Check(ctx context.Context, withKey Servers) error {
	const advice = "auth_callout must name the issuer %s and the router's account, and list the router in auth_users"
	nc, err := withKey.Connect(nats.Timeout(2 * gatherFor))
	if err != nil {
		return fmt.Errorf("NATS does not admit hookweir's keys (%w): "+advice, err, c.Issuer.Public)
	}
	defer nc.Close()
	user, _, err := whoAmI(ctx, nc)
	if err == nil && !strings.Contains(user, "#") {
		return fmt.Errorf("NATS admits clients without asking the routers: "+advice, c.Issuer.Public)
	}
	return err
}

func whoAmI(ctx context.Context, nc *nats.Conn) (user, account string, err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*gatherFor)
	defer cancel()
	reply, err := nc.RequestWithContext(ctx, whoAmISubject, nil)
	if err != nil {
		return "", "", fmt.Errorf("asking NATS for the router's account: %w", err)
	}
	data := schema.JSON(reply.Data).Get("data")
	return data.Get("user").Text(), data.Get("account").Text(), nil
}
